import type { Crawler } from '../../config/crawler-schema.ts';
import { IDENTITIES, type Identity, type Ruling, type VisitRecord } from '../../model.ts';
import { networkOf, parseAddress } from '../../net/address.ts';
import type { Action } from '../../rules/actions.ts';
import { type ImpostorReport, type Report, type RuleReport, readable, type Volume } from '../report.ts';
import { CrawlerTally, isOwn, LIST_LIMIT } from './crawler-tally.ts';
import { Seen } from './seen.ts';
import { Timeline } from './timeline.ts';
import { byCount, kept, Top } from './top.ts';

const NETWORK_LIMIT = 8192;
const IMPOSTORS_SHOWN = 20;

interface Impostor {
  count: number;
  bytes: number;
  addresses: number;
  claims: string[];
  example?: ImpostorReport['example'];
}

function perIdentity<T>(make: (identity: Identity) => T): Record<Identity, T> {
  return Object.fromEntries(IDENTITIES.map((identity) => [identity, make(identity)])) as Record<Identity, T>;
}

/** Counts visits in bounded memory, for the audit and the dashboard alike. */
export class Tallies {
  #urls: Seen;
  readonly #addresses: Seen;
  readonly #identities = perIdentity<Volume>(() => ({ requests: 0, bytes: 0 }));
  readonly #timeline = new Timeline();
  readonly #crawlers = new Map<string, CrawlerTally>();
  readonly #rules = new Map<string, Partial<Record<Action, RuleReport>>>();
  readonly #impostors = new Top<Impostor>(NETWORK_LIMIT, () => ({ count: 0, bytes: 0, addresses: 0, claims: [] }));

  /** `capacity`, a power of two, is how many URLs are remembered. Half as many addresses are. */
  constructor(capacity: number) {
    this.#urls = new Seen(capacity);
    this.#addresses = new Seen(capacity / 2);
  }

  /** Before the first `addVisit`: keeps only the room that this many cannot fill, which is quicker to use. */
  expect(visits: number): void {
    this.#urls = new Seen(Math.min(this.#urls.capacity, 2 ** Math.ceil(Math.log2(Math.max(visits * 6, 2 ** 16)))));
  }

  /** Anonymous visits that were simply allowed. The live gate does not say by which rule. */
  people(time: number, requests: number, bytes: number, ruling?: Ruling): void {
    const volume = this.#identities.anonymous;
    volume.requests += requests;
    volume.bytes += bytes;
    this.#timeline.add(time, 'anonymous', requests);
    if (!ruling) return;
    const rule = this.#rule(ruling);
    rule.requests += requests;
    rule.anonymous += requests;
    rule.passed += requests;
    rule.bytes += bytes;
  }

  /** Who came, and what they asked for. */
  addVisit(record: VisitRecord): void {
    const { identity, claim } = record.decision;
    this.#identities[identity].requests++;
    this.#identities[identity].bytes += record.bytes;
    this.#timeline.add(record.time, identity);
    if (identity === 'anonymous' || claim === undefined) return;
    this.#crawler(claim).add(record, identity);
    if (identity === 'spoofed') this.#addImpostor(record, claim);
  }

  /** What the policy made of it. */
  addOutcome({ decision, bytes, wait, refused }: VisitRecord): void {
    const { identity, claim } = decision;
    const outcome = refused ? 'refused' : wait > 0 ? 'delayed' : 'passed';
    const rule = this.#rule(decision);
    rule.requests++;
    rule[identity]++;
    rule[outcome]++;
    rule.bytes += bytes;
    if (refused) rule.refusedBytes += bytes;
    else {
      rule.totalWait += wait;
      rule.longestWait = Math.max(rule.longestWait, wait);
    }
    if (claim !== undefined && isOwn(identity)) this.#crawler(claim).outcome[outcome]++;
  }

  report(crawlers: ReadonlyMap<string, Crawler>): Report {
    const { from, to } = this.#timeline;
    const volumes = Object.values(this.#identities);
    const limits = [
      { name: 'urls', limit: this.#urls.capacity, reached: this.#urls.overflowed },
      { name: 'addresses', limit: this.#addresses.capacity, reached: this.#addresses.overflowed },
      { name: 'lists', limit: LIST_LIMIT, reached: [...this.#crawlers.values()].some((each) => each.overflowed) },
      { name: 'networks', limit: NETWORK_LIMIT, reached: this.#impostors.overflowed },
    ] as const;
    const requests = (row: Volume): number => row.requests;
    return {
      from: to >= from ? new Date(from).toISOString() : undefined,
      to: to >= from ? new Date(to).toISOString() : undefined,
      requests: volumes.reduce((sum, volume) => sum + volume.requests, 0),
      bytes: volumes.reduce((sum, volume) => sum + volume.bytes, 0),
      identities: perIdentity((identity) => ({ ...this.#identities[identity] })),
      crawlers: [...this.#crawlers]
        .map(([id, tally]) => tally.report(crawlers.get(id), from, to))
        .sort(byCount<Report['crawlers'][number]>(requests, (crawler) => crawler.id)),
      impostors: this.#impostors.leaders(IMPOSTORS_SHOWN).map(([network, row]) => ({
        network,
        requests: row.count,
        bytes: row.bytes,
        addresses: Math.max(row.addresses, 1),
        claims: row.claims.toSorted(),
        example: row.example as ImpostorReport['example'],
      })),
      rules: [...this.#rules.values()]
        .flatMap((byAction) => Object.values(byAction).map((rule) => ({ ...rule })))
        .sort(byCount<RuleReport>(requests, ({ rule, action }) => `${rule} ${action}`)),
      limits: limits.filter(({ reached }) => reached).map(({ name, limit }) => ({ name, limit })),
      timeline: this.#timeline.series(from, to),
    };
  }

  #crawler(id: string): CrawlerTally {
    let tally = this.#crawlers.get(id);
    if (!tally) {
      tally = new CrawlerTally(id, this.#urls, this.#addresses);
      this.#crawlers.set(id, tally);
    }
    return tally;
  }

  #rule({ rule, action }: Ruling): RuleReport {
    let byAction = this.#rules.get(rule);
    if (!byAction) {
      byAction = {};
      this.#rules.set(rule, byAction);
    }
    byAction[action] ??= {
      rule,
      action,
      requests: 0,
      ...perIdentity(() => 0),
      passed: 0,
      delayed: 0,
      refused: 0,
      bytes: 0,
      refusedBytes: 0,
      totalWait: 0,
      longestWait: 0,
    };
    return byAction[action];
  }

  #addImpostor({ address: text, bytes, time, visit, decision }: VisitRecord, claim: string): void {
    const address = parseAddress(text ?? '');
    if (!address) return;
    const row = this.#impostors.add(networkOf(address));
    row.bytes += bytes;
    row.example ??= { address: kept(address.text), url: readable(kept(visit.target)), reason: decision.reason };
    if (!row.claims.includes(claim)) row.claims.push(claim);
    if (this.#addresses.isNew('!', address.text, time)) row.addresses++;
  }
}
