import { describe, expect, it } from 'vitest';
import { MAX_LANES } from '../../src/pacing/lease-table.ts';
import { MemoryStore } from '../../src/pacing/memory-store.ts';
import type { Turn } from '../../src/pacing/pacer.ts';
import { MAX_WAITERS } from '../../src/pacing/scheduler.ts';
import { granted, laneOf, paceOf, refused, resultsOf, setUp } from './helpers.ts';

const polite = paceOf({ concurrency: 1, interval: 3000 });
const single = paceOf({ concurrency: 1 });

describe('one lane', () => {
  it('grants a lone request before enter returns, with no timer', () => {
    const { ask, clock } = setUp();
    expect(ask(polite).result).toEqual(granted(0));
    expect(clock.timers.size).toBe(0);
  });

  it('spaces starts, and refuses at once what cannot start within maxWait', () => {
    const { askMany, clock } = setUp();
    const visits = askMany(4, polite);
    expect(resultsOf(visits)).toEqual([granted(0), undefined, refused(0, 6), refused(0, 6)]);
    visits[0].release();
    clock.advance(3000);
    expect(visits[1].result).toEqual(granted(3000));
  });

  it('serves a request that comes back after its Retry-After', () => {
    const { ask, clock } = setUp();
    const pace = { ...polite, maxWait: 0 };
    ask(pace).release();
    clock.advance(1800);
    expect(ask(pace).result).toEqual(refused(0, 2));
    clock.advance(2000);
    expect(ask(pace).result).toEqual(granted(0));
  });

  it('refuses after maxWait when the slot stays held', () => {
    const { askMany, clock } = setUp();
    const [, second] = askMany(2, single);
    clock.advance(4999);
    expect(second.result).toBeUndefined();
    clock.advance(1);
    expect(second.result).toEqual(refused(5000, 1));
  });

  it('frees a slot after maxHold, and a late release frees nobody else’s', () => {
    const { askMany, clock } = setUp();
    const [first, second, third] = askMany(3, { ...single, maxHold: 1000 });
    clock.advance(1000);
    expect(second.result).toEqual(granted(1000));
    first.release();
    expect(third.result).toBeUndefined();
  });

  it('releases a slot exactly once', () => {
    const { askMany, pacer } = setUp();
    const visits = askMany(3, single);
    visits[0].release();
    visits[0].release();
    expect(resultsOf(visits)).toEqual([granted(0), granted(0), undefined]);
    expect(pacer.stats()).toEqual({ waiting: 1, holding: 1, lanes: 1 });
  });

  it('gives the place of one who hangs up to the next, and spends no interval on it', () => {
    const { askMany, clock } = setUp();
    const visits = askMany(3, paceOf({ interval: 1000 }));
    visits[1].release();
    clock.advance(5000);
    expect(resultsOf(visits)).toEqual([granted(0), undefined, granted(1000)]);
  });

  it('bounds the queue by maxQueue', () => {
    const { askMany } = setUp();
    expect(resultsOf(askMany(3, { ...single, maxQueue: 1 }))).toEqual([granted(0), undefined, refused(0, 1)]);
  });

  it('forgets a lane once its interval has passed', () => {
    const { ask, clock, pacer } = setUp();
    ask(polite).release();
    clock.advance(2000);
    expect(pacer.stats().lanes).toBe(1);
    clock.advance(1000);
    expect(pacer.stats().lanes).toBe(0);
  });

  it('serves a long queue whose callbacks release at once, without recursion', () => {
    const { ask, pacer } = setUp();
    const pace = { ...single, maxQueue: MAX_WAITERS };
    const holder = ask(pace);
    const order: number[] = [];
    const turns: Turn[] = Array.from({ length: MAX_WAITERS }, (_, i) =>
      pacer.enter(laneOf('a'), pace, () => {
        order.push(i);
        turns[i].release();
      }),
    );
    holder.release();
    expect(order).toEqual(turns.map((_, i) => i));
  });

  it('goes on after a callback throws', () => {
    const { ask, pacer } = setUp();
    const holder = ask(single);
    const faulty = pacer.enter(laneOf('a'), single, () => {
      throw new Error('faulty');
    });
    const next = ask(single);
    expect(holder.release).toThrow('faulty');
    faulty.release();
    expect(next.result).toEqual(granted(0));
  });
});

describe('total', () => {
  it('holds the sum of 100 addresses with one request each', () => {
    const { ask, clock } = setUp();
    const pace = { ...polite, total: { interval: 100 } };
    const visits = Array.from({ length: 100 }, (_, i) => ask(pace, laneOf(i)));
    clock.advance(6000);
    expect(resultsOf(visits)).toEqual(visits.map((_, i) => (i <= 50 ? granted(i * 100) : refused(0, 6))));
  });

  it('limits what is in flight over all addresses', () => {
    const { ask } = setUp();
    const pace = paceOf({ total: { concurrency: 2, interval: 0 } });
    const visits = [1, 2, 3, 4].map((i) => ask(pace, laneOf(i)));
    visits[1].release();
    expect(resultsOf(visits)).toEqual([granted(0), granted(0), granted(0), undefined]);
  });

  it('takes the addresses in turn, however much one of them sends', () => {
    const { askMany, clock } = setUp();
    const pace = paceOf({ total: { interval: 100 } });
    const greedy = askMany(30, pace, laneOf('greedy'));
    const modest = askMany(2, pace, laneOf('modest'));
    clock.advance(500);
    expect(resultsOf(modest)).toEqual([granted(200), granted(400)]);
    expect(resultsOf(greedy.slice(0, 4))).toEqual([0, 100, 300, 500].map(granted));
  });

  it('lets no address that waits for its own slot hold up the others', () => {
    const { ask, askMany, clock } = setUp();
    const pace = { ...single, total: { interval: 100 } };
    askMany(5, pace, laneOf('stuck'));
    const other = ask(pace, laneOf('other'));
    clock.advance(100);
    expect(other.result).toEqual(granted(100));
  });

  it('spends nothing of a verified crawler’s on unverified visits, even from its address', () => {
    const { ask, askMany } = setUp();
    const pace = { ...polite, total: { concurrency: 1, interval: 1000 } };
    askMany(10, pace, laneOf('a', false));
    expect(ask(pace, laneOf('a')).result).toEqual(granted(0));
  });
});

describe('reload and stop', () => {
  it('applies a new pace to a live lane, and keeps its waiters', () => {
    const { ask, askMany, clock } = setUp();
    const [, early] = askMany(2, paceOf({ interval: 3000 }));
    clock.advance(500);
    const late = ask(paceOf({ interval: 1000 }));
    clock.advance(1500);
    expect(resultsOf([early, late])).toEqual([granted(1000), granted(1500)]);
  });

  it('keeps places that a smaller maxQueue would not give', () => {
    const { ask, askMany, pacer } = setUp();
    askMany(4, single);
    expect(ask({ ...single, maxQueue: 1 }).result).toEqual(refused(0, 1));
    expect(pacer.stats().waiting).toBe(3);
  });

  it('carries holders and waiters into another store', () => {
    const { askMany, clock, pacer } = setUp();
    const [holder, waiter] = askMany(2, single);
    pacer.useStore(new MemoryStore(clock));
    expect(waiter.result).toBeUndefined();
    holder.release();
    expect(waiter.result).toEqual(granted(0));
  });

  it('on drain, refuses waiters and whoever would have to wait', () => {
    const { ask, askMany, clock, pacer } = setUp();
    const [, waiter] = askMany(2, polite);
    clock.advance(1000);
    pacer.drain();
    expect(resultsOf([waiter, ask(polite), ask(polite, laneOf('b'))])).toEqual([
      refused(1000, 2),
      refused(0, 2),
      granted(0),
    ]);
    expect(clock.timers.size).toBe(0);
  });
});

describe('a store that answers later', () => {
  it('refuses nobody for the time that a yes takes', async () => {
    const { ask, askMany, clock } = setUp(2);
    const pace = paceOf({ concurrency: 2, maxWait: 0, maxQueue: 0, total: { concurrency: 3, interval: 0 } });
    const visits = [...askMany(3, pace), ask(pace, laneOf('b')), ask(pace, laneOf('c'))];
    await clock.flow(20);
    expect(visits.filter(({ result }) => result?.granted)).toHaveLength(3);
    expect(visits.filter(({ result }) => result?.granted === false)).toHaveLength(2);
  });

  it('gives back a lease whose request has gone', async () => {
    const { ask, clock } = setUp(2);
    const gone = ask(single);
    gone.release();
    await clock.flow(5);
    const next = ask(single);
    await clock.flow(5);
    expect(resultsOf([gone, next])).toEqual([undefined, granted(2)]);
  });

  it('does not keep a queue far past maxWait', async () => {
    const { askMany, clock } = setUp(300);
    const visits = askMany(50, paceOf({ maxWait: 1000 }));
    await clock.flow(1800);
    expect(resultsOf(visits)).not.toContain(undefined);
  });
});

describe('limits', () => {
  it('refuses waiters past the limit, but has room for verified ones', () => {
    const { ask, askMany, pacer } = setUp();
    const pace = { ...single, maxQueue: 1_000_000 };
    askMany(MAX_WAITERS + 50, pace, laneOf('flood', false));
    expect(pacer.stats().waiting).toBe(MAX_WAITERS);
    expect(ask(pace, laneOf('free', false)).result).toEqual(granted(0));
    expect(resultsOf(askMany(2, pace))).toEqual([granted(0), undefined]);
  });

  it('forgets neither a held slot nor a verified lane in a flood of addresses', () => {
    const { ask, pacer } = setUp();
    const pace = { ...polite, maxWait: 0 };
    ask(pace, laneOf('holder', false));
    ask(pace).release();
    for (let i = 0; i < MAX_LANES * 1.5; i++) ask(pace, laneOf(i, false)).release();
    expect(pacer.stats().lanes).toBeLessThanOrEqual(MAX_LANES + 1);
    const again = [laneOf('holder', false), laneOf('a'), laneOf('new', false)].map((lane) => ask(pace, lane));
    expect(resultsOf(again)).toEqual([refused(0, 3), refused(0, 3), granted(0)]);
  });

  it('takes no new lane while every lane holds a slot, unless it is verified', () => {
    const { ask, clock } = setUp();
    const pace = { ...single, maxWait: 0 };
    for (let i = 0; i < MAX_LANES + 1000; i++) ask(pace, laneOf(i, false));
    expect(resultsOf([ask(pace, laneOf('new', false)), ask(pace)])).toEqual([refused(0, 1), granted(0)]);
    clock.advance(pace.maxHold);
    expect(ask(pace, laneOf('new', false)).result).toEqual(granted(0));
  });
});
