import type { Pace } from '../../src/model.ts';
import { MemoryStore } from '../../src/pacing/memory-store.ts';
import { type Clock, type Lane, Pacer, type PaceStore, type TurnResult } from '../../src/pacing/pacer.ts';

export class FakeClock implements Clock {
  readonly timers = new Set<{ at: number; run: () => void }>();
  #now = 0;

  now() {
    return this.#now;
  }

  after(ms: number, run: () => void) {
    const timer = { at: this.#now + ms, run };
    this.timers.add(timer);
    return () => void this.timers.delete(timer);
  }

  advance(ms: number) {
    const end = this.#now + ms;
    for (;;) {
      const [next] = [...this.timers].filter(({ at }) => at <= end).sort((a, b) => a.at - b.at);
      if (!next) break;
      this.timers.delete(next);
      this.#now = next.at;
      next.run();
    }
    this.#now = end;
  }

  /** Lets promises settle between milliseconds. */
  async flow(ms: number) {
    for (let passed = 0; passed < ms; passed++) {
      this.advance(1);
      for (let i = 0; i < 4; i++) await undefined;
    }
  }
}

/** Answers as a store over a network does: later. */
export function laggingStore(clock: Clock, lag: number): PaceStore {
  const store: PaceStore = new MemoryStore(clock);
  store.take = (lane, pace) =>
    new Promise((resolve) => clock.after(lag, () => resolve(store.leaseTable.take(lane, pace))));
  return store;
}

export const paceOf = (fields: Partial<Pace> = {}): Pace => ({
  name: 'test',
  interval: 0,
  maxWait: 5000,
  maxHold: 60_000,
  maxQueue: 100,
  ...fields,
});

export const laneOf = (machine: string | number, verified = true): Lane => ({
  key: `baiduspider|${machine}`,
  group: `baiduspider|${verified}`,
  verified,
});

export function request(pacer: Pacer, lane: Lane, pace: Pace) {
  const visit = { result: undefined as TurnResult | undefined, release: () => turn.release() };
  const turn = pacer.enter(lane, pace, (result) => {
    if (visit.result) throw new Error('settled twice');
    visit.result = result;
  });
  return visit;
}

export function setUp(lag?: number) {
  const clock = new FakeClock();
  const store = lag ? laggingStore(clock, lag) : new MemoryStore(clock);
  const pacer = new Pacer(store, clock);
  const ask = (pace: Pace, lane = laneOf('a')) => request(pacer, lane, pace);
  const askMany = (count: number, pace: Pace, lane?: Lane) => Array.from({ length: count }, () => ask(pace, lane));
  return { clock, store, pacer, ask, askMany };
}

export const granted = (wait: number) => ({ granted: true, wait });
export const refused = (wait: number, retryAfter: number) => ({ granted: false, wait, retryAfter });
export const resultsOf = (visits: { result: TurnResult | undefined }[]) => visits.map(({ result }) => result);
