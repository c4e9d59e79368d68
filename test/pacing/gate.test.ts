import { execFileSync } from 'node:child_process';
import type { ServerResponse } from 'node:http';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { Witness } from '../../bench/soak/traffic.ts';
import { describeWithPrograms } from '../support/needs.ts';
import { RedisServer } from '../support/redis.ts';
import {
  BAIDU,
  BROWSER,
  eventually,
  FAKE,
  GOOGLE,
  offline,
  REAL_BAIDU,
  REAL_GOOGLE,
  startCli,
  startDns,
  startGate,
  startOrigin,
  tempDir,
} from '../support/site.ts';

const hourly = { paces: { polite: { interval: '1h' } } };
const times = <T>(count: number, make: (n: number) => Promise<T>) =>
  Promise.all(Array.from({ length: count }, (_, n) => make(n)));
const statusesOf = (answers: { status: number }[]) => answers.map(({ status }) => status);
const queuesOf = ({ site }) => site.gate.health().queues;

/** An origin that leaves `/hold` open. */
function holding() {
  const held: ServerResponse[] = [];
  const handler = ({ url }, response: ServerResponse) => void (url === '/hold' ? held.push(response) : response.end());
  return { held, handler };
}

describe('pacing, seen from outside', () => {
  // A stall of the whole machine between a turn and its arrival shortens one gap.
  it('keeps 20 requests at once from one address apart', { retry: 2 }, async () => {
    const witness = new Witness(40);
    const gate = await startGate({ paces: { polite: { interval: '150ms', maxWait: '20s' } } }, witness);
    await gate.visit(BROWSER, FAKE);
    expect(statusesOf(await times(20, () => gate.visit(BAIDU, REAL_BAIDU)))).toEqual(Array(20).fill(200));
    expect(witness.overlaps).toBe(0);
    expect(witness.gaps).toHaveLength(19);
    expect(Math.min(...witness.gaps)).toBeGreaterThanOrEqual(150 - 50);
  });

  it.each([
    [BAIDU, REAL_BAIDU, undefined, 503],
    [GOOGLE, REAL_GOOGLE, undefined, 429],
    [BAIDU, REAL_BAIDU, 429, 429],
  ])('tells an early %s when to return', async (userAgent, from, status, expected) => {
    const gate = await startGate({
      paces: { polite: { interval: '1h', status } },
      rules: [{ when: { kind: 'search' }, action: 'pace', pace: 'polite' }],
    });
    await gate.visit(userAgent, from);
    const early = await gate.visit(userAgent, from);
    expect(early.status).toBe(expected);
    expect(Number(early.headers['retry-after']) / 3600).toBeCloseTo(1, 1);
    expect((await gate.visit(BROWSER, from)).status).toBe(200);
  });

  it.each([
    ['refused', [], 403],
    ['paced by a rule', [{ when: { identity: 'spoofed' }, action: 'pace', pace: 'polite' }], 200],
  ])('spends none of the real crawler’s turns on fakes that are %s', async (_, rules, status) => {
    const gate = await startGate({ paces: { polite: { interval: '1h', total: { interval: '1h' } } }, rules });
    expect(statusesOf(await times(10, (n) => gate.visit(BAIDU, `203.0.113.${n}`)))).toContain(status);
    expect((await gate.visit(BAIDU, REAL_BAIDU)).status).toBe(200);
  });

  it('holds one crawler’s 100 addresses to the total', async () => {
    let [inFlight, most] = [0, 0];
    const handler = (_, response: ServerResponse) => {
      most = Math.max(most, ++inFlight);
      setTimeout(() => response.end(`${inFlight--}`), 10);
    };
    const gate = await startGate({ paces: { polite: { maxWait: '20s', total: { concurrency: 4 } } } }, { handler });
    for (let n = 0; n < 100; n++) gate.dns.host(`220.181.108.${n}`, `baiduspider-${n}.crawl.baidu.com`);
    expect(statusesOf(await times(100, (n) => gate.visit(BAIDU, `220.181.108.${n}`)))).toEqual(Array(100).fill(200));
    expect(most).toBeLessThanOrEqual(4);
  });

  it('counts an IPv6 /64 as one address', async () => {
    const gate = await startGate(hourly);
    const statuses = [];
    for (const [n, address] of ['2001:db8::1', '2001:db8::2', '2001:db8:0:1::1'].entries()) {
      gate.dns.host(address, `baiduspider-${n}.crawl.baidu.com`);
      statuses.push((await gate.visit(BAIDU, address)).status);
    }
    expect(statuses).toEqual([200, 503, 200]);
  });

  it('serves the next when the holder hangs up on a response that never ends', async () => {
    const origin = holding();
    const gate = await startGate({ paces: { polite: { interval: '0s', maxWait: '20s' } } }, origin);
    const [holder, waiter] = [new AbortController(), new AbortController()];
    const leaving = (path: string, { signal }: AbortController) =>
      gate.visit(BAIDU, REAL_BAIDU, { path, signal }).catch(() => {});
    leaving('/hold', holder);
    await eventually(() => expect(origin.held).toHaveLength(1));
    leaving('/impatient', waiter);
    const next = gate.visit(BAIDU, REAL_BAIDU, { path: '/next' });
    await eventually(() => expect(queuesOf(gate).waiting).toBe(2));
    waiter.abort();
    await eventually(() => expect(queuesOf(gate).waiting).toBe(1));
    holder.abort();
    expect((await next).status).toBe(200);
    expect(gate.origin.seen.map(({ url }) => url)).toEqual(['/hold', '/next']);
    await eventually(() => expect(queuesOf(gate)).toMatchObject({ waiting: 0, holding: 0 }));
  });

  it('frees a slot at maxHold without cutting the response', async () => {
    const origin = holding();
    const gate = await startGate({ paces: { polite: { interval: '0s', maxHold: '100ms' } } }, origin);
    const long = gate.visit(BAIDU, REAL_BAIDU, { path: '/hold' });
    await eventually(() => expect(origin.held).toHaveLength(1));
    expect((await gate.visit(BAIDU, REAL_BAIDU)).status).toBe(200);
    origin.held[0].end('all of it');
    expect((await long).text).toBe('all of it');
  });

  it('slows the crawler, and no person, while people get 5xx', async () => {
    const handler = ({ url }, response: ServerResponse) => void response.writeHead(url === '/bad' ? 500 : 200).end();
    const gate = await startGate(
      { paces: { polite: { interval: '1ms', maxWait: '0s', backoff: { max: 1000 } } } },
      { handler },
    );
    await eventually(async () => {
      expect(statusesOf(await times(10, () => gate.visit(BROWSER, FAKE, { path: '/bad' })))).toEqual(
        Array(10).fill(500),
      );
      await gate.visit(BAIDU, REAL_BAIDU);
      await new Promise((resolve) => setTimeout(resolve, 50));
      expect((await gate.visit(BAIDU, REAL_BAIDU)).status).toBe(503);
    });
  });

  it('refuses the third impostor at once when a tarpit of two is full', async () => {
    const gate = await startGate({
      tarpit: { max: 2, duration: '1h' },
      rules: [{ when: { identity: 'spoofed' }, action: 'tarpit' }],
    });
    const held = times(2, () => gate.visit(BAIDU, FAKE));
    await eventually(() => expect(gate.site.tarpitted()).toBe(2));
    expect((await gate.visit(BAIDU, FAKE)).status).toBe(403);
    await gate.site.close();
    expect(statusesOf(await held)).toEqual([403, 403]);
  });
});

describeWithPrograms(['redis-server', 'openssl'], 'replicas', () => {
  async function startRedis(flags?: Parameters<typeof RedisServer.start>[0]) {
    const redis = await RedisServer.start(flags);
    onTestFinished(() => redis.close());
    return redis;
  }
  async function startReplica(redis: RedisServer, policy = {}) {
    const gate = await startGate({ store: redis.url, ...policy });
    await eventually(() => expect(gate.site.gate.health().store).toBe('up'));
    return gate;
  }

  it('give a crawler one budget, unless their prefixes differ', async () => {
    const redis = await startRedis();
    const statuses = [];
    for (const storePrefix of ['site:', 'site:', 'other-site:']) {
      const gate = await startReplica(redis, { ...hourly, storePrefix });
      statuses.push((await gate.visit(BAIDU, REAL_BAIDU)).status);
    }
    expect(statuses).toEqual([200, 503, 200]);
  });

  it('share a verdict, so that only one asks DNS', async () => {
    const redis = await startRedis();
    const [first, second] = await times(2, () => startReplica(redis, { paces: { polite: { interval: '0s' } } }));
    await first.visit(BAIDU, REAL_BAIDU);
    await second.visit(BAIDU, REAL_BAIDU);
    expect(second.origin.seen[0].headers['x-spidergate-crawler']).toBe('baiduspider');
    expect(second.dns.queries).toEqual([]);
  });

  it('never ask the store about people', async () => {
    const redis = await startRedis();
    const gate = await startReplica(redis);
    await redis.call('CONFIG', 'SET', 'slowlog-log-slower-than', '0', 'slowlog-max-len', '10000');
    await times(20, () => gate.visit(BROWSER, FAKE));
    expect(JSON.stringify(await redis.call('SLOWLOG', 'GET', '-1'))).not.toContain(FAKE);
    await gate.visit(BAIDU, REAL_BAIDU);
    expect(JSON.stringify(await redis.call('SLOWLOG', 'GET', '-1'))).toContain(REAL_BAIDU);
  });

  it('reach a store over TLS, only if its certificate is trusted', async () => {
    const folder = tempDir();
    const [cert, key] = [join(folder, 'cert.pem'), join(folder, 'key.pem')];
    const options = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=store -addext subjectAltName=IP:127.0.0.1';
    execFileSync('openssl', [...options.split(' '), '-keyout', key, '-out', cert], { stdio: 'ignore' });
    const { port } = await startRedis((port) => [
      ...`--port 0 --tls-port ${port} --tls-auth-clients no --requirepass hunter2`.split(' '),
      ...['--tls-cert-file', cert, '--tls-key-file', key],
    ]);
    const policy = { upstream: (await startOrigin()).url, store: `rediss://:hunter2@127.0.0.1:${port}` };
    const args = ['--config', join(tempDir({ 'gate.yaml': offline(await startDns(), policy) }), 'gate.yaml')];
    const [trusting, wary] = [startCli(args, { env: { NODE_EXTRA_CA_CERTS: cert } }), startCli(args)];
    await eventually(() => expect(trusting.output.stdout).toContain('the store is connected'));
    await eventually(() => expect(wary.output.stdout).toMatch(/self.signed certificate/));
    expect(JSON.stringify([trusting.output, wary.output])).not.toContain('hunter2');
  });
});

const RENDER = 'Mozilla/5.0 (compatible; Baiduspider-render/2.0; +http://www.baidu.com/search/spider.html)';

function assetCases(policy = async () => ({})) {
  it("gives a rendered page's assets the slots of its address, but no interval", async () => {
    const { held, handler } = holding();
    const gate = await startGate(
      { ...(await policy()), paces: { polite: { interval: '1h', maxWait: '20s' } } },
      { handler },
    );
    const page = gate.visit(RENDER, REAL_BAIDU, { path: '/hold' });
    await eventually(() => expect(held).toHaveLength(1));
    const kinds = ['.css', '.js?v=1', '.woff2', '.PNG', '.jpg'];
    const assets = times(30, (n) => gate.visit(RENDER, REAL_BAIDU, { path: `/${n}${kinds[n % kinds.length]}` }));
    await eventually(() => expect(queuesOf(gate)).toMatchObject({ waiting: 30, holding: 1 }));
    held[0].end();
    expect(statusesOf([await page, ...(await assets)])).toEqual(Array(31).fill(200));
    const status = async (userAgent, path, headers) =>
      (await gate.visit(userAgent, REAL_BAIDU, { path, headers })).status;
    expect(await status(RENDER, '/load.php?only=styles', { Accept: 'text/css,*/*;q=0.1' })).toBe(200);
    expect([await status(RENDER, '/next?a.css'), await status('Baiduspider-image', '/a.jpg')]).toEqual([503, 503]);
  });
}

describe('assets', () => assetCases());
describeWithPrograms(['redis-server'], 'assets, with a store', () =>
  assetCases(async () => {
    const redis = await RedisServer.start();
    onTestFinished(() => redis.close());
    return { store: redis.url };
  }),
);

describe('the total of `polite`', () => {
  async function inFlight(policy, userAgent, waiting) {
    const { held, handler } = holding();
    const gate = await startGate(policy, { handler });
    for (let n = 0; n < 20; n++) gate.dns.host(`123.125.71.${n}`, `baiduspider-${n}.crawl.baidu.com`);
    void times(20, (n) => gate.visit(userAgent, `123.125.71.${n}`, { path: '/hold' })).catch(() => {});
    await eventually(() => expect([queuesOf(gate).waiting, held.length]).toEqual([waiting, 20 - waiting]));
  }
  const everyone = { rules: [{ action: 'pace' }] };

  it('lets eight requests of a crawler in at once', () => inFlight({}, BAIDU, 12));
  it('binds no people', () => inFlight(everyone, BROWSER, 0));
  it('binds them if the policy sets its own', () =>
    inFlight({ ...everyone, paces: { polite: { total: { concurrency: 8 } } } }, BROWSER, 12));
});
