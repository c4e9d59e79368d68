import type { Crawler } from '../config/crawler-schema.ts';
import type { Policy } from '../config/schema.ts';
import { within } from '../deadline.ts';
import { type DnsResult, isProof, type Logger, type Reason } from '../model.ts';
import { type Address, type AddressKey, keyOf, networkOf } from '../net/address.ts';
import { RangeSet } from '../net/ranges.ts';
import { Canaries, FINDS_NAMES, GIVES_TRUE_ADDRESSES } from './canaries.ts';
import { Dns } from './dns.ts';
import { isUnderAny } from './domains.ts';
import { BUSY, dnsReason, isDefinite, type Lookup, NO_ANSWER } from './lookup.ts';
import { LookupBudget } from './lookup-budget.ts';
import type { VerdictArchive } from './verdict-archive.ts';
import { type Entry, type GoodEntry, VerdictCache } from './verdict-cache.ts';

const RETRY_REFRESH_AFTER = 60_000;

export interface DnsHealth {
  /** What the canaries last said; undefined if they have not been asked. */
  readonly working: boolean | undefined;
  readonly inFlight: number;
  readonly good: number;
  readonly bad: number;
}

/** Two-way DNS with everything around it: the caches, one shared check per address, the budget and the canaries. */
export class DnsChecker {
  /** Two policies with the same fingerprint get the same answers, so a reload can keep the checker. */
  static fingerprint({ dns, crawlers }: Policy): string {
    const facts = [...crawlers.values()].filter(({ domains }) => domains.length > 0);
    return JSON.stringify([
      dns,
      facts.map(({ id, domains, networks }) => [id, domains, networks.map(({ text }) => text)]),
    ]);
  }

  readonly cache: VerdictCache;
  readonly canaries: Canaries;
  readonly #forwardCanaries: Canaries;
  readonly #settings: Policy['dns'];
  readonly #dns: Dns;
  readonly #archive: VerdictArchive;
  readonly #onResult: (result: DnsResult, milliseconds: number) => void;
  readonly #crawlers: readonly Crawler[];
  readonly #domains: readonly string[];
  readonly #networks: ReadonlyMap<string, RangeSet>;
  readonly #anyNetwork: RangeSet;
  readonly #budget: LookupBudget;
  /** For known networks and refreshes, which no impostor can draw on. */
  readonly #reserve: LookupBudget;
  readonly #pending = new Map<AddressKey, Promise<Lookup>>();

  constructor(
    policy: Policy,
    log: Logger,
    archive: VerdictArchive,
    onResult: (result: DnsResult, milliseconds: number) => void,
  ) {
    this.#settings = policy.dns;
    this.#archive = archive;
    this.#onResult = onResult;
    this.#dns = new Dns(policy.dns);
    this.cache = new VerdictCache(policy.dns);
    // A "no" that came after the resolver was last seen working may be the resolver's fault.
    const onBroken = (lastWorkedAt: number): void => this.cache.forgetBadSince(lastWorkedAt);
    this.canaries = new Canaries(FINDS_NAMES, policy.dns, log, onBroken);
    this.#forwardCanaries = new Canaries(GIVES_TRUE_ADDRESSES, policy.dns, log, onBroken);
    this.#crawlers = [...policy.crawlers.values()].filter(({ domains }) => domains.length > 0);
    this.#domains = [...new Set(this.#crawlers.flatMap(({ domains }) => domains))];
    this.#networks = new Map(this.#crawlers.map(({ id, networks }) => [id, new RangeSet(networks)]));
    this.#anyNetwork = new RangeSet(this.#crawlers.flatMap(({ networks }) => networks));
    this.#budget = new LookupBudget(policy.dns.maxInFlight);
    this.#reserve = new LookupBudget(policy.dns.maxInFlight);
  }

  /** Takes over good verdicts from a restart or a reload, but for those that this policy no longer supports. */
  adopt(entries: Iterable<[Address, Entry]>): void {
    for (const [address, entry] of entries) if (this.#stillHolds(address, entry)) this.cache.keepGood(address, entry);
  }

  check(address: Address): Lookup | Promise<Lookup> {
    const now = Date.now();
    const good = this.cache.good(address, now);
    if (!good) return this.cache.bad(address, now) ?? this.#share(address, undefined);
    if (now - good.at >= this.#settings.goodFor && now >= (good.retryAt ?? 0)) {
      good.retryAt = now + RETRY_REFRESH_AFTER;
      this.#share(address, good).catch(() => {});
    }
    return good.lookup;
  }

  reason(lookup: Lookup, address: Address, crawler: Crawler): Reason {
    return dnsReason(lookup, crawler.domains, this.isKnown(address, crawler));
  }

  isKnown(address: Address, crawler: Crawler): boolean {
    return this.#networks.get(crawler.id)?.has(address) ?? false;
  }

  health(): DnsHealth {
    return {
      working: this.#forwardCanaries.working !== false && this.canaries.working,
      inFlight: this.#budget.running + this.#reserve.running,
      ...this.cache.sizes,
    };
  }

  close(): void {
    this.#dns.close();
    this.canaries.close();
    this.#forwardCanaries.close();
  }

  readonly #wanted = (name: string): boolean => isUnderAny(name, this.#domains);

  #proves(address: Address, lookup: Lookup): boolean {
    if (lookup.names.every(({ forward }) => forward !== 'match' && forward !== 'none')) return false;
    return this.#crawlers.some((crawler) => isProof(this.reason(lookup, address, crawler)));
  }

  #stillHolds(address: Address, { lookup, at }: Entry): boolean {
    const complete = lookup.names.every(({ name, forward }) => forward !== 'unasked' || !this.#wanted(name));
    return complete && Date.now() - at < this.#settings.staleFor && this.#proves(address, lookup);
  }

  #share(address: Address, stale: GoodEntry | undefined): Promise<Lookup> {
    let pending = this.#pending.get(keyOf(address));
    if (!pending) {
      pending = this.#run(address, stale).finally(() => this.#pending.delete(keyOf(address)));
      this.#pending.set(keyOf(address), pending);
    }
    return pending;
  }

  async #run(address: Address, stale: GoodEntry | undefined): Promise<Lookup> {
    const { timeout } = this.#settings;
    const deadline = Date.now() + timeout;
    const budget = stale || this.#anyNetwork.has(address) ? this.#reserve : this.#budget;
    const lookup = await budget.run(networkOf(address), timeout / 2, () => this.#learn(address, stale, deadline));
    return lookup ?? (this.canaries.working === false ? { ...BUSY, ptr: 'resolver-broken' } : BUSY);
  }

  async #learn(address: Address, stale: Entry | undefined, deadline: number): Promise<Lookup> {
    const found =
      this.#archive.isShared && (await within(this.#settings.timeout / 4, this.#archive.find(address), undefined));
    const shared = found && this.#stillHolds(address, found) ? found : undefined;
    if (shared && Date.now() - shared.at < this.#settings.goodFor) {
      this.cache.keepGood(address, shared);
      return shared.lookup;
    }
    const lookup = await this.#ask(address, deadline);
    const entry = { lookup, at: Date.now() };
    const earlier = stale ?? shared;
    if (this.#proves(address, lookup)) {
      this.cache.keepGood(address, entry);
      this.#archive.keep(address, entry, this.#settings.staleFor);
    } else if (earlier && !isDefinite(lookup)) {
      this.cache.keepGood(address, earlier);
      return earlier.lookup;
    } else if (lookup.ptr !== 'resolver-broken') {
      this.cache.keepBad(address, entry);
      if (earlier) this.#archive.withdraw(address);
    }
    return lookup;
  }

  /** Anything short of proof counts only if the resolver works. A slow look-up asks that early, to keep the deadline. */
  async #ask(address: Address, deadline: number): Promise<Lookup> {
    const started = Date.now();
    let early: Promise<boolean> | undefined;
    const slow = setTimeout(
      () => {
        early = this.canaries.ask();
      },
      (deadline - started) / 4,
    ).unref();
    const lookup = await this.#dns.lookUp(address, this.#wanted, deadline);
    clearTimeout(slow);
    const proved = this.#proves(address, lookup);
    this.#onResult(proved ? 'confirmed' : isDefinite(lookup) ? 'negative' : 'failed', Date.now() - started);
    // A name that is no crawler's is an answer in itself.
    if (proved || (lookup.ptr === 'found' && lookup.names.every(({ forward }) => forward === 'unasked'))) return lookup;
    const mismatch = lookup.names.some(({ forward }) => forward === 'mismatch');
    const trial = mismatch ? this.#forwardCanaries.ask() : (early ?? this.canaries.ask());
    const working = await within(deadline - Date.now(), trial, undefined);
    if (working) return lookup;
    return working === false ? { ...lookup, ptr: 'resolver-broken' } : NO_ANSWER;
  }
}
