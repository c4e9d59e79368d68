import { isDeepStrictEqual } from 'node:util';
import type { Policy } from './config/schema.ts';
import { Blindness } from './identity/blindness.ts';
import type { Claims } from './identity/claims.ts';
import { hintAtFix } from './identity/deployment-hints.ts';
import { DnsChecker, type DnsHealth } from './identity/dns/checker.ts';
import { VerdictArchive } from './identity/dns/verdict-archive.ts';
import { Feeds } from './identity/feeds/feeds.ts';
import { type Identification, Identifier, unlessDisputed } from './identity/identifier.ts';
import { Signatures } from './identity/signatures/signatures.ts';
import { logVisit, throttled } from './log.ts';
import {
  type Decision,
  hasFailed,
  isRefusal,
  type Logger,
  type Observer,
  REASONS,
  type Reason,
  type Visit,
  type VisitRecord,
} from './model.ts';
import { machineOf } from './net/address.ts';
import { type Client, ClientResolver } from './net/client.ts';
import { ASSET_LANE } from './pacing/lease-table.ts';
import { MemoryStore } from './pacing/memory-store.ts';
import { type Lane, Pacer } from './pacing/pacer.ts';
import { SharedStore } from './pacing/shared-store.ts';
import { type RobotsResult, RobotsSource } from './robots/source.ts';
import { type RuleStep, Rules } from './rules/rules.ts';
import { StateDir } from './storage/state-dir.ts';

/** Filled in by `decide`, for whoever wants to know why. */
export interface Trace {
  identification?: Identification;
  robots?: RobotsResult | undefined;
  readonly rules: RuleStep[];
}

export interface GateHealth {
  /** How most visits hide their address, while the gate is blind. */
  readonly blind: Reason | undefined;
  readonly dns: DnsHealth;
  readonly feeds: ReturnType<Feeds['status']>;
  readonly store: 'memory' | 'up' | 'down';
  readonly queues: ReturnType<Pacer['stats']>;
}

/** The one pipeline: client address, identity, robots.txt, rules. It knows no socket and no framework. */
export class Gate {
  policy: Policy;
  clients: ClientResolver;
  dns: DnsChecker;
  observer: Observer | undefined;
  readonly feeds: Feeds;
  readonly pacer: Pacer;
  readonly log: Logger;
  readonly blindness: Blindness;
  readonly #signatures: Signatures;
  readonly #robots: RobotsSource;
  readonly #throttledLog: Logger;
  readonly #archive = new VerdictArchive(() => this.dns.cache.goodEntries());
  #identifier: Identifier;
  #rules: Rules;
  #store: SharedStore | undefined;

  constructor(policy: Policy, log: Logger) {
    const state = policy.stateDir === undefined ? undefined : new StateDir(policy.stateDir, log);
    this.policy = policy;
    this.log = log;
    this.#rules = new Rules(policy);
    this.#throttledLog = throttled(log);
    this.blindness = new Blindness(log);
    this.#robots = new RobotsSource(policy, log);
    this.#signatures = new Signatures(policy, log, state);
    this.feeds = new Feeds(policy, log, state);
    this.pacer = new Pacer(this.#openStore(policy));
    this.#archive.state = state;
    this.dns = this.#newChecker(policy);
    this.dns.adopt(this.#archive.load());
    this.clients = this.#newResolver(policy);
    this.#identifier = this.#newIdentifier(policy);
  }

  get claims(): Claims {
    return this.#identifier.claims;
  }

  /** A promise only where something must be asked, so never for a visit that claims nothing. Never rejects. */
  decide(visit: Visit, client: Client, trace?: Trace): Decision | Promise<Decision> {
    const identification = this.#identifier.identify(visit, client);
    if (identification instanceof Promise) return this.#decideLater(visit, client, identification, trace);
    return identification.claim
      ? this.#judgeClaim(visit, client, identification, trace)
      : this.#rule(visit, client, identification, undefined, trace);
  }

  /** The rest of `decide`, for a claim whose identification the caller kept from a trace: the audit asks once per address. */
  decideFound(visit: Visit, client: Client, identification: Identification): Decision | Promise<Decision> {
    return this.#judgeClaim(visit, client, identification, undefined);
  }

  /** Claims that failed wait in lanes of their own, and only verified visits share the verified crawler's `total`. */
  laneOf({ pace, claim = '', identity, reason, asset }: Decision, { address }: Client): Lane {
    const failed = hasFailed(identity);
    const who = `${pace?.name}|${claim}`;
    const machine = address && reason !== 'proxy-unlisted' ? machineOf(address) : 'hidden';
    return {
      key: `${who}|${failed ? 'failed|' : ''}${machine}${asset ? ASSET_LANE : ''}`,
      group: `${who}|${failed ? 'failed' : identity}`,
      verified: identity === 'verified',
    };
  }

  /** Whether a visit leaves a record. People who are simply let in are only counted. */
  records({ identity, action }: Decision): boolean {
    return identity !== 'anonymous' || action !== 'allow' || this.policy.log.visits === 'all';
  }

  record(record: VisitRecord): void {
    const { identity, action } = record.decision;
    const { visits } = this.policy.log;
    const person = identity === 'anonymous' && !record.refused && !isRefusal(action);
    if (visits === 'all' || (visits === 'crawlers' && !person))
      logVisit(this.log, record, this.policy.mode === 'observe');
    if (person && action === 'allow') this.observer?.person();
    else this.observer?.visit(record);
  }

  noteOrigin(status: number, milliseconds: number): void {
    this.pacer.noteOrigin(status, milliseconds);
    this.observer?.origin(status, milliseconds);
  }

  /** Takes a request that is refused before it can be judged. `cause` must hold no text of the visitor's. */
  noteBadRequest(status: number, cause: string, peer: string | undefined): void {
    this.#throttledLog.warn({ status, cause, peer }, `a bad request was refused: ${cause}`);
    this.observer?.badRequest(cause);
  }

  health(): GateHealth {
    const store = this.#store ? (this.#store.healthy ? 'up' : 'down') : 'memory';
    return {
      blind: this.blindness.cause,
      dns: this.dns.health(),
      feeds: this.feeds.status(),
      store,
      queues: this.pacer.stats(),
    };
  }

  /** Queues, held slots, fetched lists and the verdicts that the change does not touch all stay. */
  reload(policy: Policy): void {
    const old = this.policy;
    this.#rules = new Rules(policy);
    this.policy = policy;
    for (const part of [this.feeds, this.#signatures, this.#robots]) part.update(policy);
    if (DnsChecker.fingerprint(policy) !== DnsChecker.fingerprint(old)) {
      // The old checker is not closed: its checks in flight end by their own deadline.
      const earlier = this.dns.cache.goodEntries();
      this.dns = this.#newChecker(policy);
      if (String(policy.dns.servers) === String(old.dns.servers)) this.dns.adopt(earlier);
    }
    if (policy.store !== old.store || policy.storePrefix !== old.storePrefix) {
      const store = this.#store;
      this.pacer.useStore(this.#openStore(policy));
      store?.close();
    }
    if (!isDeepStrictEqual(trustOf(policy), trustOf(old))) this.blindness.reset();
    this.clients = this.#newResolver(policy);
    this.#identifier = this.#newIdentifier(policy);
  }

  async close(): Promise<void> {
    this.pacer.drain();
    for (const part of [this.dns, this.feeds, this.#signatures, this.#robots]) part.close();
    await Promise.all([this.#archive.flush(), this.#store?.close()]);
  }

  async #decideLater(
    visit: Visit,
    client: Client,
    identification: Promise<Identification>,
    trace: Trace | undefined,
  ): Promise<Decision> {
    return this.#judgeClaim(visit, client, await identification, trace);
  }

  #judgeClaim(
    visit: Visit,
    client: Client,
    found: Identification,
    trace: Trace | undefined,
  ): Decision | Promise<Decision> {
    const identification = unlessDisputed(found, client);
    const { claim, reason } = identification;
    const { identity } = REASONS[reason];
    if (claim) hintAtFix(this.#throttledLog, claim.crawler.id, reason);
    const robots = claim && this.#robots.check(visit, claim.robotsTokens, identity === 'verified');
    if (robots instanceof Promise) return robots.then((read) => this.#rule(visit, client, identification, read, trace));
    return this.#rule(visit, client, identification, robots, trace);
  }

  #rule(
    visit: Visit,
    client: Client,
    identification: Identification,
    found: RobotsResult | undefined,
    trace: Trace | undefined,
  ): Decision {
    const { reason } = identification;
    const { identity } = REASONS[reason];
    const claim = identification.claim?.crawler;
    const robots = found?.answer;
    if (trace) Object.assign(trace, { identification, robots: found });
    const address = this.#rules.readsAddress ? client.address : undefined;
    const renders = identification.claim?.renders;
    const facts = { visit, address, identity, reason, claim, renders, robots, crawlDelay: found?.crawlDelay };
    const { rule, action, pace, asset, upstream } = this.#rules.decide(facts, trace?.rules);
    const crawler = identity === 'verified' ? claim?.id : undefined;
    return { identity, reason, crawler, claim: claim?.id, rule, action, pace, asset, upstream, robots };
  }

  #openStore({ store, storePrefix }: Policy): SharedStore | MemoryStore {
    this.#store = store === undefined ? undefined : new SharedStore(store, storePrefix, this.log);
    this.#archive.shared = this.#store;
    return this.#store ?? new MemoryStore();
  }

  #newChecker(policy: Policy): DnsChecker {
    return new DnsChecker(policy, this.log, this.#archive, (result, milliseconds) =>
      this.observer?.dns(result, milliseconds),
    );
  }

  #newResolver(policy: Policy): ClientResolver {
    return new ClientResolver(policy, (source) => this.feeds.get(source));
  }

  #newIdentifier(policy: Policy): Identifier {
    const { dns, feeds, blindness } = this;
    return new Identifier(policy, this.log, { dns, feeds, blindness, signatures: this.#signatures });
  }
}

function trustOf({ trustedProxies, clientIpHeader, proxySecret, cloudflareZones }: Policy): unknown[] {
  return [trustedProxies, clientIpHeader, proxySecret, cloudflareZones];
}
