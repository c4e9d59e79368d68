import fc from 'fast-check';
import { expect, it } from 'vitest';
import type { Pace } from '../../src/model.ts';
import { MemoryStore } from '../../src/pacing/memory-store.ts';
import type { Turn } from '../../src/pacing/pacer.ts';
import { STORE_DEADLINE } from '../../src/storage/redis-connection.ts';
import { laggingStore, laneOf, paceOf, setUp } from './helpers.ts';

const optional = <T>(value: fc.Arbitrary<T>) => fc.option(value, { nil: undefined, freq: 3 });
const limits = { concurrency: optional(fc.integer({ min: 1, max: 3 })), interval: fc.constantFrom(0, 5, 20) };
const paces = fc
  .record({
    ...limits,
    maxWait: fc.constantFrom(0, 30, 100),
    maxHold: fc.constantFrom(25, 1000),
    maxQueue: fc.constantFrom(0, 2, 100),
    total: optional(fc.record(limits)),
  })
  .map(paceOf);
const steps = fc.array(
  fc.oneof(
    { weight: 8, arbitrary: fc.record({ arrive: fc.nat(3) }) },
    { weight: 4, arbitrary: fc.record({ leave: fc.nat() }) },
    { weight: 4, arbitrary: fc.record({ pass: fc.integer({ min: 1, max: 25 }) }) },
    { weight: 1, arbitrary: fc.record({ reload: fc.nat(1), lag: fc.nat(2) }) },
  ),
  { maxLength: 80, size: 'max' },
);

interface Visit {
  machine: number;
  arrival: number;
  turn?: Turn;
  start?: number;
  settled?: boolean;
  left?: boolean;
}

/** Where a reload changes the pace, the looser of the two is what can be promised. */
function expectWithin(budgets: Pace['total'][], maxHold: number, others: Visit[], now: number) {
  const started = others.filter((other) => other.start !== undefined) as (Visit & { start: number })[];
  const interval = Math.min(...budgets.map((budget) => budget?.interval ?? 0));
  const concurrency = Math.max(...budgets.map((budget) => budget?.concurrency ?? Number.POSITIVE_INFINITY));
  expect(now - Math.max(...started.map(({ start }) => start))).toBeGreaterThanOrEqual(interval);
  expect(started.filter(({ start, left }) => !left && start + maxHold > now).length).toBeLessThan(concurrency);
}

it('keeps its promises through random arrivals, hang-ups and reloads', async () => {
  const property = fc.asyncProperty(paces, optional(paces), steps, async (first, second, script) => {
    const both = [first, second ?? { ...first }];
    const maxHold = Math.min(...both.map((each) => each.maxHold));
    const maxWait = Math.max(...both.map((each) => each.maxWait));
    const { clock, pacer } = setUp();
    const visits: Visit[] = [];
    const faults: unknown[] = [];
    let pace = first;
    let slack = 0;

    const arrive = (machine: number) => {
      const visit: Visit = { machine, arrival: clock.now() };
      const earlier = visits.filter((other) => other.machine === machine);
      visits.push(visit);
      visit.turn = pacer.enter(laneOf(machine), pace, (result) => {
        try {
          const now = clock.now();
          expect(visit.settled || visit.left).toBeFalsy();
          visit.settled = true;
          expect(result.wait).toBe(now - visit.arrival);
          expect(result.wait).toBeLessThanOrEqual(maxWait + slack);
          if (!result.granted) return expect(Number.isInteger(result.retryAfter) && result.retryAfter >= 1).toBe(true);
          expect(earlier.filter((other) => !other.settled && !other.left)).toEqual([]);
          expectWithin(both, maxHold, earlier, now);
          expectWithin([both[0].total, both[1].total], maxHold, visits, now);
          visit.start = now;
        } catch (error) {
          faults.push(error);
        }
      });
    };
    const leave = (visit: Visit | undefined) => {
      if (visit) visit.left = true;
      visit?.turn?.release();
    };

    for (const step of script) {
      if ('arrive' in step) arrive(step.arrive);
      else if ('leave' in step) leave(visits[step.leave % visits.length]);
      else if ('pass' in step) await clock.flow(step.pass);
      else {
        pace = both[step.reload];
        if (step.lag) slack = STORE_DEADLINE + step.lag;
        pacer.useStore(step.lag ? laggingStore(clock, step.lag) : new MemoryStore(clock));
      }
      expect(pacer.stats()).toMatchObject({
        waiting: visits.filter(({ settled, left }) => !settled && !left).length,
        holding: visits.filter(({ start, left }) => start !== undefined && !left).length,
      });
    }
    await clock.flow(maxWait + slack);
    expect(faults).toEqual([]);
    expect(visits.filter(({ settled, left }) => !settled && !left)).toEqual([]);
    visits.forEach(leave);
    await clock.flow(5);
    expect(clock.timers.size).toBe(0);
    clock.advance(1000);
    expect(pacer.stats()).toEqual({ waiting: 0, holding: 0, lanes: 0 });
  });
  await fc.assert(property, { seed: 5, numRuns: 400 });
});

it('keeps nobody waiting whom the budgets would let start', () => {
  const property = fc.property(paces, steps, (pace, script) => {
    const { ask, clock, store } = setUp();
    const visits: (ReturnType<typeof ask> & { machine: number; left?: boolean })[] = [];
    for (const step of script) {
      if ('arrive' in step) visits.push(Object.assign(ask(pace, laneOf(step.arrive)), { machine: step.arrive }));
      else if ('pass' in step) clock.advance(step.pass);
      else if ('leave' in step && visits.length > 0) {
        Object.assign(visits[step.leave % visits.length], { left: true }).release();
      }
      for (const { machine } of visits.filter(({ result, left }) => !result && !left)) {
        expect(store.leaseTable.check(laneOf(machine), pace)).toBeDefined();
      }
    }
  });
  fc.assert(property, { seed: 5, numRuns: 500 });
});
