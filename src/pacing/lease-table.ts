import { randomUUID } from 'node:crypto';
import type { Clock } from '../clock.ts';
import type { Pace } from '../model.ts';
import { longestInterval } from './backoff.ts';
import { Chain, type Link } from './linked-list.ts';

export interface Lane {
  /** Pace, crawler and machine. */
  readonly key: string;
  /** Pace, crawler and verified-or-not: who shares `total`. */
  readonly group: string;
  /** Verified lanes are kept apart and have limits of their own, so that nobody else can crowd them out. */
  readonly verified: boolean;
}

/** Ends the key of the lane for a crawler's assets. That lane has no interval, and shares its slots with the pages' lane. */
export const ASSET_LANE = '|assets';

/** The keys of the two lanes that share a lane's slots: the pages', then the assets'. */
export function lanesSharingSlots({ key }: Lane): [pages: string, assets: string] {
  return key.endsWith(ASSET_LANE) ? [key.slice(0, -ASSET_LANE.length), key] : [key, key + ASSET_LANE];
}

/** Why no lease was given. Times are from now. */
export interface Delay {
  readonly scope: 'lane' | 'group';
  /** No lease can be had sooner than this. */
  readonly atLeast: number;
  /** When to ask again, unless this process releases a lease before. */
  readonly askAgain: number;
}

/** For verified visits, and as many again for all others. */
export const MAX_LANES = 100_000;
const FIRST_SWEEP_AT = 1024;
const SWEEP_PAUSE = 1000;
const FULL: Delay = { scope: 'lane', atLeast: 0, askAgain: SWEEP_PAUSE };

class Budget {
  lastStart = Number.NEGATIVE_INFINITY;
  /** Oldest first. */
  readonly leases: Chain<Lease>;

  constructor(leases = new Chain<Lease>()) {
    this.leases = leases;
  }

  expire(maxHold: number, now: number): void {
    while (this.leases.first && this.leases.first.start + maxHold <= now) this.leases.first.release();
  }

  delay(scope: Delay['scope'], limits: NonNullable<Pace['total']>, maxHold: number, now: number): Delay | undefined {
    this.expire(maxHold, now);
    const atLeast = Math.max(0, this.lastStart + limits.interval - now);
    const oldest = this.leases.first;
    if (oldest && limits.concurrency !== undefined && this.leases.size >= limits.concurrency) {
      return { scope, atLeast, askAgain: Math.max(atLeast, oldest.start + maxHold - now) };
    }
    return atLeast > 0 ? { scope, atLeast, askAgain: atLeast } : undefined;
  }
}

class GroupBudget extends Budget {
  lanes = 0;
}

export class Account extends Budget {
  readonly lane: Lane;
  readonly group: GroupBudget;
  /** The latest that was asked for. */
  pace: Pace;

  constructor(lane: Lane, group: GroupBudget, pace: Pace, leases: Chain<Lease> | undefined) {
    super(leases);
    this.lane = lane;
    this.group = group;
    this.pace = pace;
  }
}

/** A slot in a lane and in its group. */
export class Lease {
  readonly account: Account;
  readonly start: number;
  /** Its name in a shared store, once one may know of it. */
  sharedAs: string | undefined;
  readonly #ledger: Ledger;
  #inLane: Link<Lease> | undefined;
  readonly #inGroup: Link<Lease>;

  constructor(ledger: Ledger, account: Account, now: number) {
    this.#ledger = ledger;
    this.account = account;
    this.start = now;
    account.lastStart = now;
    account.group.lastStart = now;
    this.#inLane = account.leases.push(this);
    this.#inGroup = account.group.leases.push(this);
  }

  /** Safe to call twice, and after `maxHold`. */
  release(): void {
    if (!this.#inLane) return;
    this.account.leases.remove(this.#inLane);
    this.account.group.leases.remove(this.#inGroup);
    this.#inLane = undefined;
    if (this.sharedAs) this.#ledger.onSharedRelease?.(this.account.lane, this.sharedAs);
  }
}

interface Table {
  readonly accounts: Map<string, Account>;
  sweepAt: number;
  sweptAt: number;
}

const newTable = (): Table => ({ accounts: new Map(), sweepAt: FIRST_SWEEP_AT, sweptAt: Number.NEGATIVE_INFINITY });

/**
 * What this process holds and has lately started. It outlives outages and changes of store.
 * Leases expire when they are next looked at, so no request needs a timer.
 */
export class Ledger {
  /** Names this process among replicas. */
  readonly owner: string = randomUUID();
  readonly clock: Clock;
  onSharedRelease: ((lane: Lane, name: string) => void) | undefined;
  readonly #verified = newTable();
  readonly #others = newTable();
  readonly #groups = new Map<string, GroupBudget>();

  constructor(clock: Clock) {
    this.clock = clock;
  }

  take(lane: Lane, pace: Pace): Lease | Delay {
    const now = this.clock.now();
    const account = this.#find(lane, pace) ?? this.#admit(lane, pace, now);
    if (!account) return FULL;
    return delayOf(account, now) ?? new Lease(this, account, now);
  }

  /** What would stop `take`. */
  check(lane: Lane, pace: Pace): Delay | undefined {
    const now = this.clock.now();
    const account = this.#find(lane, pace) ?? this.#admit(lane, pace, now);
    return account ? delayOf(account, now) : FULL;
  }

  /** Enters a lease that a shared store granted. */
  record(lane: Lane, pace: Pace): Lease {
    return new Lease(this, this.#find(lane, pace) ?? this.#open(lane, pace), this.clock.now());
  }

  /** How many lanes hold a slot or are within their interval, as of the last second. */
  countLanes(): number {
    const now = this.clock.now();
    for (const table of [this.#verified, this.#others]) if (now - table.sweptAt >= SWEEP_PAUSE) this.#sweep(table, now);
    return this.#verified.accounts.size + this.#others.accounts.size;
  }

  *accounts(): Generator<Account> {
    yield* this.#verified.accounts.values();
    yield* this.#others.accounts.values();
  }

  #tableOf(lane: Lane): Table {
    return lane.verified ? this.#verified : this.#others;
  }

  #find(lane: Lane, pace: Pace): Account | undefined {
    const account = this.#tableOf(lane).accounts.get(lane.key);
    if (account) account.pace = pace;
    return account;
  }

  #admit(lane: Lane, pace: Pace, now: number): Account | undefined {
    const table = this.#tableOf(lane);
    const { accounts } = table;
    const stuck = table.sweepAt > MAX_LANES;
    if (stuck ? now - table.sweptAt >= SWEEP_PAUSE : accounts.size >= table.sweepAt) this.#sweep(table, now);
    return accounts.size < MAX_LANES ? this.#open(lane, pace) : undefined;
  }

  #open(lane: Lane, pace: Pace): Account {
    const group = this.#groups.get(lane.group) ?? new GroupBudget();
    if (group.lanes++ === 0) this.#groups.set(lane.group, group);
    const { accounts } = this.#tableOf(lane);
    const [pages, assets] = lanesSharingSlots(lane);
    const account = new Account(lane, group, pace, (accounts.get(pages) ?? accounts.get(assets))?.leases);
    accounts.set(lane.key, account);
    return account;
  }

  /** Drops spent lanes. Near the limit it also drops the oldest that hold no slot, which only forgets an interval. */
  #sweep(table: Table, now: number): void {
    const { accounts } = table;
    const roomy = MAX_LANES * 0.9;
    const full = accounts.size >= MAX_LANES;
    for (const account of accounts.values()) {
      account.expire(account.pace.maxHold, now);
      if (account.leases.size === 0 && account.lastStart + longestInterval(account.pace) <= now) this.#close(account);
    }
    for (const account of full ? accounts.values() : []) {
      if (accounts.size <= roomy) break;
      if (account.leases.size === 0) this.#close(account);
    }
    table.sweptAt = now;
    // A table full of held slots is swept by time, not for each newcomer.
    const stuck = full && accounts.size > roomy;
    table.sweepAt = stuck ? MAX_LANES + 1 : Math.min(MAX_LANES, Math.max(FIRST_SWEEP_AT, accounts.size * 2));
  }

  #close({ lane, group }: Account): void {
    this.#tableOf(lane).accounts.delete(lane.key);
    if (--group.lanes === 0) this.#groups.delete(lane.group);
  }
}

function delayOf(account: Account, now: number): Delay | undefined {
  const { pace } = account;
  const own = account.delay('lane', pace, pace.maxHold, now);
  const shared = pace.total && account.group.delay('group', pace.total, pace.maxHold, now);
  return own && shared ? { ...own, atLeast: Math.max(own.atLeast, shared.atLeast) } : (own ?? shared);
}
