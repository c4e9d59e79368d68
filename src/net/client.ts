import { timingSafeEqual } from 'node:crypto';
import type { CdnName, Policy } from '../config/schema.ts';
import type { Reason, Visit } from '../model.ts';
import { type Address, parseAddress } from './address.ts';
import { CDNS } from './cdns.ts';
import { ADDRESS_HEADERS, type HeaderSyntax, MAX_HOPS, syntaxOf } from './forwarded.ts';
import { hostName } from './hosts.ts';
import { isOpenRange, LOOPBACK, LOOPBACK_RANGES, PRIVATE, PRIVATE_RANGES, type Range, RangeSet } from './ranges.ts';

export interface Client {
  /** Undefined for a Unix socket with no header, or a header that names no address. */
  readonly address: Address | undefined;
  readonly trustedPeer: boolean;
  /** Why the address says nothing about a claim, if it does not. */
  readonly hidden: Reason | undefined;
}

/** A list of ranges that may be replaced at any time. */
export interface LiveRanges {
  readonly ranges: RangeSet | undefined;
  refresh(): unknown;
}

/** What Cloudflare reports as the client of a request that another zone's Worker made. */
const WORKER_ADDRESS = '2a06:98c0:3600::103';

class Cdn {
  readonly name: CdnName;
  readonly trusted: boolean;
  readonly #shipped: RangeSet;
  readonly #feeds: readonly LiveRanges[];

  constructor(name: CdnName, trusted: boolean, feedOf: (source: string) => LiveRanges) {
    this.name = name;
    this.trusted = trusted;
    this.#shipped = new RangeSet(CDNS[name].ranges);
    this.#feeds = trusted ? CDNS[name].feeds.map(feedOf) : [];
    for (const feed of this.#feeds) feed.refresh();
  }

  /** Once every feed is at hand they replace the shipped copy: a range that a CDN gave up may be anyone's by now. */
  has(address: Address): boolean {
    let complete = this.#feeds.length > 0;
    for (const { ranges } of this.#feeds) {
      if (ranges?.has(address)) return true;
      complete &&= ranges !== undefined;
    }
    return !complete && this.#shipped.has(address);
  }

  /** Without CloudFront's list, its header is the only sign of it. To forge that turns a 403 into a 503, no more. */
  maySend(visit: Visit, trustedPeer: boolean): boolean {
    if (this.name !== 'cloudfront' || this.#feeds.some(({ ranges }) => ranges !== undefined)) return false;
    return (this.trusted || !trustedPeer) && visit.header('x-amz-cf-id') !== undefined;
  }
}

type Source = Pick<Client, 'address' | 'trustedPeer'>;

/** Works each thing out when it is first asked for. In an app, nothing is asked about most people. */
class ResolvedClient implements Client {
  readonly #visit: Visit;
  readonly #locate: (visit: Visit) => Source;
  readonly #cdns: readonly Cdn[];
  #source: Source | undefined;

  constructor(visit: Visit, locate: (visit: Visit) => Source, cdns: readonly Cdn[]) {
    this.#visit = visit;
    this.#locate = locate;
    this.#cdns = cdns;
  }

  get address(): Address | undefined {
    return this.#located().address;
  }

  get trustedPeer(): boolean {
    return this.#located().trustedPeer;
  }

  get hidden(): Reason | undefined {
    const { address } = this;
    if (!address) return 'address-unusable';
    if (PRIVATE.has(address)) return this.#isLocal(address) ? 'local-request' : 'address-private';
    if (address.text === WORKER_ADDRESS) return undefined;
    const behind = (cdn: Cdn): boolean => cdn.has(address) || cdn.maySend(this.#visit, this.trustedPeer);
    return this.#cdns.some(behind) ? 'address-cdn' : undefined;
  }

  #located(): Source {
    this.#source ??= this.#locate(this.#visit);
    return this.#source;
  }

  #isLocal(address: Address): boolean {
    const visit = this.#visit;
    return LOOPBACK.has(address) && !visit.relayed && ADDRESS_HEADERS.every((name) => visit.header(name) === undefined);
  }
}

/** A Worker chooses the headers of its requests, but cannot hide which zone it runs in. */
function isForeignWorker(visit: Visit): boolean {
  const zone = visit.header('cf-worker')?.toLowerCase();
  return zone !== undefined && !`.${hostName(visit.host)}`.endsWith(`.${zone}`);
}

/** Finds the client behind the trusted proxies. Every front door, and the log audit, uses this one. */
export class ClientResolver {
  readonly #header: string;
  readonly #syntax: HeaderSyntax;
  readonly #secret: { header: string; value: Buffer } | undefined;
  readonly #trustsUnix: boolean;
  /** Proxies of the operator's own: the hop before one may be a trusted proxy too. */
  readonly #own: RangeSet;
  /** "Any address", vouched for by the secret alone. Like a CDN, it is trusted for one hop. */
  readonly #anyone: RangeSet;
  readonly #cdns: readonly Cdn[];
  readonly #trustedCdns: readonly Cdn[];

  constructor({ trustedProxies, clientIpHeader, proxySecret }: Policy, feedOf: (source: string) => LiveRanges) {
    const ranges = trustedProxies.flatMap((proxy): readonly Range[] => {
      if (typeof proxy !== 'string') return [proxy];
      return proxy === 'private' ? PRIVATE_RANGES : proxy === 'loopback' ? LOOPBACK_RANGES : [];
    });
    this.#header = clientIpHeader;
    this.#syntax = syntaxOf(clientIpHeader);
    this.#secret = proxySecret && { header: proxySecret.header, value: Buffer.from(proxySecret.value) };
    this.#trustsUnix = trustedProxies.includes('unix');
    this.#own = new RangeSet(ranges.filter((range) => !isOpenRange(range)));
    this.#anyone = new RangeSet(ranges.filter(isOpenRange));
    this.#cdns = (Object.keys(CDNS) as CdnName[]).map((name) => new Cdn(name, trustedProxies.includes(name), feedOf));
    this.#trustedCdns = this.#cdns.filter((cdn) => cdn.trusted);
  }

  resolve(visit: Visit): Client {
    return new ResolvedClient(visit, this.#locate, this.#cdns);
  }

  readonly #locate = (visit: Visit): Source => {
    const peer = visit.peer === undefined ? undefined : parseAddress(visit.peer);
    const own = peer ? this.#own.has(peer) : visit.peer === undefined && this.#trustsUnix;
    const trusted = (own || (peer !== undefined && this.#isEdge(peer))) && this.#hasSecret(visit);
    return { address: trusted ? this.#walk(visit, peer, own) : peer, trustedPeer: trusted };
  };

  /** Right to left, past the operator's own proxies and at most one edge. */
  #walk(visit: Visit, peer: Address | undefined, peerIsOwn: boolean): Address | undefined {
    const header = visit.header(this.#header);
    if (header === undefined) return this.#unnamedClient(peer);
    // With Cloudflare's own header, a proxy of the operator's reports what Cloudflare said, not who connected.
    const edgeReports = !peerIsOwn || this.#header === 'cf-connecting-ip';
    let own = peerIsOwn;
    for (let end = header.length, hops = 0; hops < MAX_HOPS; hops++) {
      if ((edgeReports || !own) && isForeignWorker(visit)) return parseAddress(WORKER_ADDRESS);
      const start = this.#syntax.start(header, end);
      const hop = this.#syntax.parse(header.slice(start, end));
      if (!hop || !own) return hop;
      own = this.#own.has(hop);
      if (start === 0 || !(own || this.#isEdge(hop))) return hop;
      end = start - 1;
    }
    return undefined;
  }

  /** A public proxy that names no client hides it. A private one may be the client itself. */
  #unnamedClient(peer: Address | undefined): Address | undefined {
    return peer && PRIVATE.has(peer) ? peer : undefined;
  }

  #isEdge(address: Address): boolean {
    for (const cdn of this.#trustedCdns) if (cdn.has(address)) return true;
    return this.#anyone.size > 0 && this.#anyone.has(address);
  }

  #hasSecret(visit: Visit): boolean {
    if (!this.#secret) return true;
    const given = Buffer.from(visit.header(this.#secret.header) ?? '', 'latin1');
    return given.length === this.#secret.value.length && timingSafeEqual(given, this.#secret.value);
  }
}
