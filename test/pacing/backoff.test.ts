import { describe, expect, it } from 'vitest';
import { Backoff } from '../../src/pacing/backoff.ts';
import { FakeClock, granted, paceOf, setUp } from './helpers.ts';

const pace = paceOf({ interval: 1000, backoff: { latency: 1000, max: 8 } });

function watch() {
  const clock = new FakeClock();
  const backoff = new Backoff(clock);
  /** The factor after each second. */
  const run = (seconds: number, ...answers: [status: number, milliseconds: number][]) =>
    Array.from({ length: seconds }, () => {
      for (const answer of answers) backoff.note(...answer);
      clock.advance(1000);
      return backoff.apply(pace).interval / pace.interval;
    });
  return { backoff, clock, run };
}

const healthy = (count: number) => Array<[number, number]>(count).fill([200, 50]);

describe('backoff', () => {
  it('leaves a pace alone below the threshold, and one without backoff always', () => {
    const { backoff, run } = watch();
    run(60, [200, 990], [404, 990]);
    expect(backoff.apply(pace)).toBe(pace);
    run(60, [500, 9000]);
    expect(backoff.apply(paceOf({ interval: 1000 })).interval).toBe(1000);
  });

  it('ignores a stray slow answer and a stray 500', () => {
    const { run } = watch();
    expect(Math.max(...run(60, ...healthy(98), [200, 20_000], [500, 50]))).toBe(1);
  });

  it('slows by small steps to the ratio of latency to threshold', () => {
    const { run } = watch();
    run(60, ...healthy(1));
    const factors = run(90, [200, 4000]);
    expect(factors).toEqual(factors.toSorted((a, b) => a - b));
    expect(Math.max(...factors.map((factor, i) => factor - (factors[i - 1] ?? 1)))).toBeLessThan(0.3);
    expect(factors.at(-1)).toBeCloseTo(4, 1);
  });

  it.each([
    [200, 60_000],
    [503, 5],
  ])('stops at max for status %i after %i ms', (status, milliseconds) => {
    expect(Math.max(...watch().run(60, [status, milliseconds]))).toBe(8);
  });

  it.each([0, 1, 1000])('recovers within 90 seconds, with %i healthy answers a second', (count) => {
    const { run } = watch();
    run(120, ...Array(100).fill([502, 8000]));
    const factors = run(90, ...healthy(count));
    expect(factors).toEqual(factors.toSorted((a, b) => b - a));
    expect([factors[0], factors.at(-1)]).toEqual([8, 1]);
  });

  it('remembers nothing after a day of silence', () => {
    const { backoff, clock, run } = watch();
    run(60, [500, 60_000]);
    clock.advance(86_400_000);
    expect(backoff.apply(pace)).toBe(pace);
  });

  it('slows a pace that has no interval, and its total', () => {
    const { backoff, run } = watch();
    run(60, [500, 5]);
    expect(backoff.apply({ ...pace, interval: 0, total: { concurrency: 20, interval: 10 } })).toMatchObject({
      interval: 700,
      total: { concurrency: 3, interval: 80 },
    });
  });

  it('stretches the gap between turns, for a lane that was idle too', () => {
    const { ask, clock, pacer } = setUp();
    for (let i = 0; i < 60; i++) {
      pacer.noteOrigin(500, 5);
      clock.advance(1000);
    }
    ask(pace).release();
    clock.advance(4000);
    expect(pacer.stats().lanes).toBe(1);
    const next = ask(pace);
    clock.advance(5000);
    expect(next.result).toEqual(granted(4000));
  });
});
