import { expect, it, onTestFinished } from 'vitest';
import { describeWithPrograms } from '../support/needs.ts';
import { RedisServer } from '../support/redis.ts';
import { BAIDU, eventually, FAKE, REAL_BAIDU, startGate } from '../support/site.ts';

async function startRedis() {
  const redis = await RedisServer.start();
  onTestFinished(() => redis.close());
  return redis;
}

const joins = ({ site }) => eventually(() => expect(site.gate.health().store).toBe('up'));

describeWithPrograms(['redis-server'], 'the store', () => {
  it('may be away at the start, and is joined when it comes', async () => {
    const redis = await startRedis();
    await redis.kill();
    const gate = await startGate({ store: redis.url, paces: { polite: { interval: '1h' } } });
    expect((await gate.visit(BAIDU, REAL_BAIDU)).status).toBe(200);
    expect((await gate.visit(BAIDU, REAL_BAIDU)).status).toBe(503);
    await redis.restart();
    await joins(gate);
  });

  it('proves nothing with a damaged verdict, and DNS is asked', async () => {
    const redis = await startRedis();
    const keyOf = (address) => `spidergate:v1:verdict:${address}`;
    await redis.call('SET', keyOf(REAL_BAIDU), '{"names":');
    await redis.call('SET', keyOf(FAKE), '{"identity":"verified"}');
    const gate = await startGate({ store: redis.url });
    await joins(gate);
    expect((await gate.visit(BAIDU, FAKE)).status).toBe(403);
    expect((await gate.visit(BAIDU, REAL_BAIDU)).status).toBe(200);
    await eventually(async () => expect(await redis.call('GET', keyOf(REAL_BAIDU))).toContain('crawl.baidu.com'));
  });
});
