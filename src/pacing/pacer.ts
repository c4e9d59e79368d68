import { type Clock, systemClock } from '../clock.ts';
import type { Pace } from '../model.ts';
import { Backoff } from './backoff.ts';
import type { Lane } from './lanes.ts';
import { Lease } from './lease-table.ts';
import { Ticket, type Turn, type TurnResult } from './queue.ts';
import { Scheduler } from './scheduler.ts';
import type { PaceStore } from './store.ts';

export type { Clock, Lane, PaceStore, Turn, TurnResult };

const AT_ONCE: TurnResult = { granted: true, wait: 0 };

/** Gives requests their turns. One that need not wait costs no queue, timer or promise. */
export class Pacer {
  readonly #backoff: Backoff;
  readonly #verified: Scheduler;
  readonly #others: Scheduler;

  constructor(store: PaceStore, clock: Clock = systemClock) {
    this.#backoff = new Backoff(clock);
    this.#verified = new Scheduler(store, clock, this.#backoff);
    this.#others = new Scheduler(store, clock, this.#backoff);
  }

  /** `settle` may be called before this returns. */
  enter(lane: Lane, pace: Pace, settle: (result: TurnResult) => void): Turn {
    const scheduler = lane.verified ? this.#verified : this.#others;
    const ticket = new Ticket(lane, settle, scheduler);
    const answer = scheduler.hasAnyoneAhead(lane, pace)
      ? undefined
      : scheduler.store.take(lane, this.#backoff.apply(pace), pace.maxWait);
    if (answer instanceof Lease) {
      ticket.lease = answer;
      scheduler.holding++;
      settle(AT_ONCE);
    } else {
      scheduler.add(ticket, pace, answer instanceof Promise ? answer : undefined);
    }
    return ticket;
  }

  /** Feeds `backoff`. Call it for every answer of the origin, people's too. */
  noteOrigin(status: number, milliseconds: number): void {
    this.#backoff.note(status, milliseconds);
  }

  /** Waiters keep their places, and held slots count in the new store. */
  useStore(store: PaceStore): void {
    store.inherit(this.#verified.store.leaseTable);
    this.#verified.useStore(store);
    this.#others.useStore(store);
  }

  /** `holding` counts paced requests in flight, even past `maxHold`. */
  stats(): { waiting: number; holding: number; lanes: number } {
    return {
      waiting: this.#verified.waiting + this.#others.waiting,
      holding: this.#verified.holding + this.#others.holding,
      lanes: this.#verified.store.leaseTable.countLanes(),
    };
  }

  /** Every waiter, and any later request that would have to wait, gets its Retry-After now. */
  drain(): void {
    this.#verified.drain();
    this.#others.drain();
  }
}
