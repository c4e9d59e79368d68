import { type Clock, systemClock } from '../clock.ts';
import type { Pace } from '../model.ts';
import { type Delay, type Lane, type Lease, Ledger } from './lease-table.ts';
import type { PaceStore } from './store.ts';

/** The budgets of one process. Fully synchronous, so it can run on any clock. */
export class MemoryStore implements PaceStore {
  ledger: Ledger;

  constructor(clock: Clock = systemClock) {
    this.ledger = new Ledger(clock);
  }

  take(lane: Lane, pace: Pace): Lease | Delay {
    return this.ledger.take(lane, pace);
  }

  inherit(ledger: Ledger): void {
    this.ledger = ledger;
  }
}
