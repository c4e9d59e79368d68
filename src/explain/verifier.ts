import type { Crawler } from '../config/crawler-schema.ts';
import type { Policy } from '../config/schema.ts';
import { within } from '../deadline.ts';
import type { Gate } from '../gate.ts';
import { isUnderAny } from '../identity/dns/domains.ts';
import { dnsReason, type Lookup } from '../identity/dns/lookup.ts';
import { type BatchLimit, batchLimit } from '../identity/dns/lookup-budget.ts';
import { AddressLists } from '../identity/feeds/address-lists.ts';
import type { Address } from '../net/address.ts';
import { HOME, visitOf } from '../net/plain-visit.ts';
import { isProof, type Reason } from '../reasons.ts';
import { fetchFeeds, type ListCheck, listChecker } from './proofs.ts';

/** How long an address that is proved already waits for the lists, which can only add to the evidence. */
const FEED_GRACE = 500;
const NEVER = 2 ** 31 - 1;

export interface Verification {
  readonly address: Address;
  readonly reason: Reason;
  /** The crawler that was asked about, or that the address's name or network points to. */
  readonly claim: Crawler | undefined;
  /** Every crawler that the address proves. An operator's crawlers often share their machines. */
  readonly proved: readonly Crawler[];
  readonly lookup: Lookup | undefined;
  readonly lists: readonly ListCheck[];
}

interface Candidate {
  readonly crawler: Crawler;
  readonly lists: AddressLists;
  readonly check: (address: Address) => ListCheck[];
}

/** Only the identity counts here, and no list is fetched twice. */
export function verifyingPolicy(policy: Policy): Policy {
  const feeds = { ...policy.feeds, refresh: NEVER, cooldown: NEVER, maxAge: NEVER };
  return { ...policy, feeds, trustedProxies: [], rules: [], robots: { ...policy.robots, mode: 'off' } };
}

/** Finds the crawler that an address may be, and asks the gate what a claim of it would get. */
export class Verifier {
  /** The lists that the verifications rest on. */
  readonly feeds: readonly string[];
  readonly #gate: Gate;
  readonly #asked: Candidate | undefined;
  readonly #candidates: readonly Candidate[];
  readonly #usesDns: boolean;
  readonly #feedsFetched: Promise<void>;
  readonly #graceOver: Promise<void>;
  readonly #limit: BatchLimit;

  constructor(gate: Gate, asked: Crawler | undefined) {
    const crawlers = (asked ? [asked] : [...gate.policy.crawlers.values()])
      .filter(({ userAgents }) => userAgents.length > 0)
      .sort((a, b) => Number(b.kind.includes('search')) - Number(a.kind.includes('search')));
    this.#gate = gate;
    this.#candidates = crawlers.map((crawler) => ({
      crawler,
      lists: new AddressLists(crawler, gate.feeds),
      check: listChecker(gate, crawler),
    }));
    this.#asked = asked && this.#candidates[0];
    this.#usesDns = crawlers.some(({ domains }) => domains.length > 0);
    this.feeds = [...new Set(crawlers.flatMap(({ feeds }) => feeds))];
    this.#feedsFetched = fetchFeeds(gate, this.feeds);
    this.#graceOver = within(FEED_GRACE, this.#feedsFetched, undefined);
    this.#limit = batchLimit(gate.policy.dns.maxInFlight);
  }

  verify(address: Address): Promise<Verification> {
    return this.#limit(address, () => this.#judge(address));
  }

  async #judge(address: Address): Promise<Verification> {
    const { hidden } = this.#gate.compiled.clients.resolve({ ...visitOf(address.text, HOME, []), relayed: true });
    const lookup = this.#usesDns && !hidden ? await this.#gate.dns.check(address) : undefined;
    const named = this.#candidates.filter(({ crawler }) =>
      lookup?.names.some(({ name, forward }) => forward !== 'unasked' && isUnderAny(name, crawler.domains)),
    );
    const confirmed = named.filter(
      ({ crawler }) => lookup && isProof(this.#gate.dns.domains.reason(lookup, address, crawler)),
    );
    await (confirmed.length > 0 ? this.#graceOver : this.#feedsFetched);
    const proved = this.#candidates.filter((each) => confirmed.includes(each) || each.lists.proof(address));
    const subject =
      this.#asked ??
      proved[0] ??
      named[0] ??
      this.#candidates.find(({ crawler }) => this.#gate.dns.domains.networkOf(address, crawler));
    const unclaimed = hidden ?? (lookup ? dnsReason(lookup, []) : 'not-listed');
    return {
      address,
      reason: subject ? await this.#claim(address, subject.crawler) : unclaimed,
      claim: subject?.crawler,
      proved: proved.map(({ crawler }) => crawler),
      lookup,
      lists: subject?.check(address) ?? [],
    };
  }

  async #claim(address: Address, crawler: Crawler): Promise<Reason> {
    const gate = this.#gate;
    const visit = {
      ...visitOf(address.text, HOME, [['User-Agent', gate.compiled.claims.of(crawler).token]]),
      relayed: true,
    };
    return (await gate.compiled.decide(visit, gate.compiled.clients.resolve(visit))).reason;
  }
}
