import type { Pace } from '../model.ts';
import type { Lane } from './lanes.ts';
import type { Delay, Lease, LeaseTable } from './lease-table.ts';

/** Keeps the budgets. The queues are the pacer's. */
export interface PaceStore {
  /** This process's own part of the budgets. */
  readonly leaseTable: LeaseTable;
  /**
   * Takes a lease on the lane and its group at once, or says how long to wait. Never rejects.
   * `timeLeft` is how long the caller will go on asking, so that a shared store can keep its place among replicas.
   */
  take(lane: Lane, pace: Pace, timeLeft: number): Lease | Delay | Promise<Lease | Delay>;
  /** Carries on from the store that this one replaces. */
  inherit(leaseTable: LeaseTable): void;
}
