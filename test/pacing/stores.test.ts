import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import { afterAll, afterEach, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import type { Pace } from '../../src/model.ts';
import { type Delay, Lease } from '../../src/pacing/lease-table.ts';
import { MemoryStore } from '../../src/pacing/memory-store.ts';
import { Pacer, type PaceStore } from '../../src/pacing/pacer.ts';
import { SharedStore } from '../../src/pacing/shared-store.ts';
import { describeWithPrograms } from '../support/needs.ts';
import { RedisServer } from '../support/redis.ts';
import { eventually } from '../support/site.ts';
import { laneOf, paceOf, request } from './helpers.ts';

const HOUR = 3_600_000;
const single = paceOf({ concurrency: 1, maxWait: 20_000 });
const hourly = paceOf({ interval: HOUR });
const take = async (store: PaceStore, pace: Pace, lane = laneOf('a')) => store.take(lane, pace, 0);

async function lease(store: PaceStore, pace: Pace, lane = laneOf('a')) {
  const answer = await take(store, pace, lane);
  expect(answer).toBeInstanceOf(Lease);
  return answer as Lease;
}

/** `open` gives two views of one set of budgets. Redis's clock cannot be faked, so expiry is waited for. */
function storeContract(open: () => Promise<PaceStore[]>) {
  it('holds a lane to its concurrency until a lease is released', async () => {
    const [a, b] = await open();
    const pace = paceOf({ concurrency: 2 });
    const first = await lease(a, pace);
    await lease(b, pace);
    expect(await take(b, pace)).toMatchObject({ scope: 'lane', atLeast: 0 });
    await lease(b, pace, laneOf('other'));
    first.release();
    first.release();
    await eventually(() => lease(b, pace));
    expect(await take(a, pace)).toMatchObject({ scope: 'lane' });
  });

  it('says how much of the interval is left', async () => {
    const [a, b] = await open();
    (await lease(a, hourly)).release();
    const { atLeast, askAgain } = (await take(b, hourly)) as Delay;
    for (const time of [atLeast, askAgain]) expect(time / HOUR).toBeCloseTo(1, 1);
  });

  it.each([{ interval: 200 }, { concurrency: 1, maxHold: 200 }])('opens again by itself after %o', async (fields) => {
    const [a, b] = await open();
    const before = performance.now();
    await lease(a, paceOf(fields));
    await eventually(() => lease(b, paceOf(fields)));
    expect(performance.now() - before).toBeGreaterThanOrEqual(199);
  });

  it('takes lane and group together or not at all', async () => {
    const [a, b] = await open();
    const pace = { ...hourly, total: { concurrency: 1, interval: 0 } };
    const first = await lease(a, pace);
    expect(await take(b, pace, laneOf('b'))).toMatchObject({ scope: 'group' });
    await lease(b, pace, laneOf('b', false));
    first.release();
    expect(await take(b, pace)).toMatchObject({ scope: 'lane' });
    await eventually(() => lease(b, pace, laneOf('b')));
  });

  it('spaces a group’s starts', async () => {
    const [a, b] = await open();
    const pace = paceOf({ total: { interval: HOUR } });
    await lease(a, pace);
    expect(await take(b, pace, laneOf('b'))).toMatchObject({ scope: 'group' });
  });

  it('grants no more than the limit to many at once', async () => {
    const stores = await open();
    const answers = await Promise.all(
      Array.from({ length: 50 }, (_, i) => take(stores[i % 2], paceOf({ concurrency: 3 }))),
    );
    expect(answers.filter((answer) => answer instanceof Lease)).toHaveLength(3);
  });
}

describe('the memory store', () => storeContract(async () => Array(2).fill(new MemoryStore())));

describeWithPrograms(['redis-server'], 'the shared store', () => {
  let redis: RedisServer;
  let prefix = 'first:';
  beforeAll(async () => {
    redis = await RedisServer.start();
  });
  afterEach(() => {
    redis.thaw();
    prefix = `${randomUUID()}:`;
  });
  afterAll(() => redis.close());

  function connectTo(url: string) {
    const log = { debug: vi.fn(), info: vi.fn(), warn: vi.fn(), error: vi.fn() };
    const store = Object.assign(new SharedStore(url, prefix, log), { log });
    onTestFinished(() => store.close());
    return store;
  }
  const joined = (...stores: SharedStore[]) => eventually(() => expect(stores.every((s) => s.healthy)).toBe(true));
  async function replicas(count = 2, url = redis.url) {
    const stores = Array.from({ length: count }, () => connectTo(url));
    await joined(...stores);
    return stores;
  }
  async function otherServer(flags: Parameters<typeof RedisServer.start>[0]) {
    const server = await RedisServer.start(flags);
    onTestFinished(() => server.close());
    return server;
  }
  const leasesIn = (machine: string) =>
    redis.call('ZCARD', `${prefix}v1:{pace:baiduspider|true}:lane-leases:baiduspider|${machine}`);

  storeContract(replicas);

  it('shares values, and gives every key the prefix, a version and a lifetime', async () => {
    const [a, b] = await replicas();
    await redis.call('FLUSHALL');
    a.set('verdict', 'good', HOUR);
    await lease(a, { ...single, interval: HOUR });
    expect([await b.get('verdict'), await b.get('unknown')]).toEqual(['good', undefined]);
    const keys = ((await redis.call('KEYS', '*')) as string[]).filter((key) => !key.includes('probe'));
    expect(keys).toHaveLength(5);
    for (const key of keys) {
      expect(key.startsWith(`${prefix}v1:`)).toBe(true);
      expect(await redis.call('PTTL', key)).toBeGreaterThan(0);
    }
  });

  it.each([
    ['a slot', single, () => 'a'],
    ['an interval', paceOf({ interval: 20, maxWait: 20_000 }), () => 'a'],
    ['a total', paceOf({ total: { concurrency: 1, interval: 0 }, maxWait: 20_000 }), (replica: number) => replica],
  ])('lets no replica starve another of %s', async (_, pace, machineOf) => {
    const pacers = (await replicas(3)).map((store) => new Pacer(store));
    const order: number[] = [];
    const visit = (replica: number) =>
      new Promise<void>((resolve) => {
        const turn = pacers[replica].enter(laneOf(machineOf(replica)), pace, ({ granted }) => {
          if (granted) order.push(replica);
          setTimeout(() => resolve(turn.release()), 5);
        });
      });
    await Promise.all([0, 1, 2].flatMap((replica) => Array.from({ length: 15 }, () => visit(replica))));
    expect(order).toHaveLength(45);
    for (const replica of [0, 1, 2]) {
      expect(order.slice(0, 21).filter((each) => each === replica).length).toBeGreaterThanOrEqual(4);
    }
  });

  it('keeps no place for a replica that will not wait', async () => {
    const [a, b] = await replicas();
    const held = await lease(a, single);
    await take(b, single);
    held.release();
    await lease(a, single);
  });

  it('when frozen, paces from memory, says so once, and gives back what came too late', async () => {
    const [a] = await replicas(1);
    const kept = await lease(a, single, laneOf('kept'));
    const ended = await lease(a, single, laneOf('ended'));
    redis.freeze();
    (await lease(a, single, laneOf('late'))).release();
    ended.release();
    expect(a.healthy).toBe(false);
    expect(a.take(laneOf('kept'), single, 0)).toMatchObject({ scope: 'lane' });
    expect(a.take(laneOf('meanwhile'), single, 0)).toBeInstanceOf(Lease);
    expect(await a.get('anything')).toBeUndefined();
    redis.thaw();
    await joined(a);
    await eventually(async () =>
      expect(await Promise.all(['kept', 'ended', 'late', 'meanwhile'].map(leasesIn))).toEqual([1, 0, 0, 1]),
    );
    kept.release();
    await eventually(async () => expect(await leasesIn('kept')).toBe(0));
    expect(a.log.error).toHaveBeenCalledTimes(1);
  });

  it('notices a freeze with no request under way', async () => {
    const [a] = await replicas(1);
    redis.freeze();
    await eventually(() => expect(a.healthy).toBe(false));
  });

  it('tells a restarted server what is held and what has just started', async () => {
    const [a, b] = await replicas();
    const held = await lease(a, single);
    await redis.kill();
    for (let i = 0; i < 1000; i++) (await lease(a, hourly, laneOf(i))).release();
    await lease(a, single, laneOf('last'));
    await redis.restart();
    await joined(a, b);
    await eventually(async () => expect(await leasesIn('last')).toBe(1));
    expect(await take(b, single)).toMatchObject({ scope: 'lane' });
    expect(await take(b, hourly, laneOf(999))).toMatchObject({ scope: 'lane' });
    held.release();
    await eventually(() => lease(b, single));
    expect(a.log.error).toHaveBeenCalledTimes(1);
  });

  it('takes over the holders and waiters of a memory store', async () => {
    const pacer = new Pacer(new MemoryStore());
    const [holder, waiter] = [1, 2].map(() => request(pacer, laneOf('a'), single));
    pacer.useStore(connectTo(redis.url));
    await eventually(async () => expect(await leasesIn('a')).toBe(1));
    expect(waiter.result).toBeUndefined();
    holder.release();
    await eventually(() => expect(waiter.result?.granted).toBe(true));
    waiter.release();
    await eventually(async () => expect(await leasesIn('a')).toBe(0));
  });

  it('leaves no lease behind when it is closed, not even one that is on its way', async () => {
    const [a] = await replicas(1);
    await lease(a, single, laneOf('held'));
    await Promise.all([lease(a, single, laneOf('asked')), a.close()]);
    expect(await Promise.all(['held', 'asked'].map(leasesIn))).toEqual([0, 0]);
    expect(await take(a, single, laneOf('held'))).toMatchObject({ scope: 'lane' });
  });

  it('does not blame the server for a stall of its own process', async () => {
    const [a] = await replicas(1);
    await new Promise(setImmediate);
    const answer = lease(a, single);
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 600);
    await answer;
    expect(a.log.error).not.toHaveBeenCalled();
  });

  it('waits for the first connection before it paces alone', async () => {
    const [a] = await replicas(1);
    await lease(a, single);
    expect(await take(connectTo(redis.url), single)).toMatchObject({ scope: 'lane' });
  });

  it('outlives a flush of the server’s scripts', async () => {
    const [a] = await replicas(1);
    await redis.call('SCRIPT', 'FLUSH');
    await lease(a, single);
    expect(await leasesIn('a')).toBe(1);
  });

  it('stays away from a slow server until it is quick again', async () => {
    let lag = 0;
    let connections = 0;
    const relay = createServer((near) => {
      connections++;
      const far = connect(redis.port, '127.0.0.1');
      near.on('data', (chunk) => setTimeout(() => far.write(chunk), lag));
      far.pipe(near);
      for (const socket of [near, far]) socket.on('error', () => {}).on('close', () => [near.destroy(), far.destroy()]);
    }).listen(0, '127.0.0.1');
    await once(relay, 'listening');
    onTestFinished(() => void relay.close());
    const [a] = await replicas(1, `redis://127.0.0.1:${(relay.address() as AddressInfo).port}`);
    lag = 600;
    await lease(a, single);
    await eventually(() => expect(connections).toBeGreaterThanOrEqual(3));
    expect([a.healthy, a.log.error.mock.calls.length]).toEqual([false, 1]);
    lag = 0;
    await joined(a);
  });

  it('counts a server that refuses writes as down', async () => {
    const full = await otherServer(() => ['--maxmemory', '1']);
    const store = connectTo(full.url);
    await store.started;
    expect(store.log.error.mock.calls[0][0].cause).toContain('OOM');
    await lease(store, single);
  });

  it('takes the password from the URL and never logs it', async () => {
    const locked = await otherServer(() => ['--requirepass', 'p@ss/word']);
    await replicas(1, locked.url.replace('//', '//:p%40ss%2Fword@'));
    const wrong = connectTo(locked.url.replace('//', '//:hunter2@'));
    await wrong.started;
    const logged = JSON.stringify(wrong.log.error.mock.calls);
    expect(logged).toContain('WRONGPASS');
    expect(logged).not.toContain('hunter2');
  });

  it('takes a user and a database from the URL, and needs no key outside its prefix', async () => {
    await redis.call('ACL', 'SETUSER', 'gate', 'on', '>secret', `~${prefix}*`, '+@all');
    const [a, b] = await replicas(2, `${redis.url.replace('//', '//gate:secret@')}/2`);
    await lease(a, single);
    expect(await take(b, single)).toMatchObject({ scope: 'lane' });
    expect(await leasesIn('a')).toBe(0);
  });

  it('finds the other nodes of a cluster, whatever the pace is named', async () => {
    const nodes = [];
    for (const slots of [
      ['0', '8191'],
      ['8192', '16383'],
    ]) {
      let bus = '';
      const node = await otherServer((_, spare) => {
        bus = `${spare}`;
        return ['--cluster-enabled', 'yes', '--cluster-port', bus];
      });
      await node.call('CLUSTER', 'ADDSLOTSRANGE', ...slots);
      await nodes[0]?.call('CLUSTER', 'MEET', '127.0.0.1', `${node.port}`, bus);
      nodes.push(node);
    }
    for (const node of nodes) {
      await eventually(async () => expect(await node.call('CLUSTER', 'INFO')).toContain('cluster_state:ok'));
    }
    const [a, b] = await replicas(2, nodes[0].url);
    for (const group of ['}{y}', ...'abcdefgh']) {
      const lane = { key: `${group}|{x}`, group, verified: true };
      await lease(a, single, lane);
      expect(await take(b, single, lane)).toMatchObject({ scope: 'lane' });
    }
    for (const node of nodes) expect(await node.call('DBSIZE')).toBeGreaterThan(2);
  });
});
