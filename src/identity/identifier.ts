import type { Crawler } from '../config/crawler-schema.ts';
import type { Policy } from '../config/schema.ts';
import { hasAddressProof } from '../config/traits.ts';
import { within } from '../deadline.ts';
import { throttled } from '../log.ts';
import { isProof, type Logger, REASONS, type Reason, type Visit } from '../model.ts';
import type { Address } from '../net/address.ts';
import type { Client } from '../net/client.ts';
import { AddressLists } from './address-lists.ts';
import { type Claim, Claims } from './claims.ts';
import type { DnsChecker } from './dns-checker.ts';
import type { Feeds } from './feeds.ts';
import type { Lookup } from './lookup.ts';
import type { SignatureResult, Signatures } from './signatures.ts';

/** Who a visit is, with the evidence. */
export interface Finding {
  readonly reason: Reason;
  readonly claim: Claim | undefined;
  readonly lookup: Lookup | undefined;
}

export interface Proofs {
  readonly dns: DnsChecker;
  readonly feeds: Feeds;
  readonly signatures: Signatures;
}

const NO_CLAIM: Finding = { reason: 'no-claim', claim: undefined, lookup: undefined };

/** Weighs a claim against every proof that its crawler offers: ranges, then a signature, then DNS and newer lists. */
export class Identifier {
  readonly claims: Claims;
  readonly #proofs: Proofs;
  readonly #timeout: number;
  readonly #log: Logger;
  readonly #lists = new Map<Crawler, AddressLists>();

  constructor(policy: Policy, log: Logger, proofs: Proofs) {
    this.claims = new Claims(policy.crawlers.values());
    this.#proofs = proofs;
    this.#timeout = policy.dns.timeout;
    this.#log = throttled(log);
  }

  /** A promise only where something must be asked. Never throws or rejects. */
  identify(visit: Visit, client: Client): Finding | Promise<Finding> {
    const claim = this.claims.find(visit.userAgent);
    const signed = visit.header('signature-input') !== undefined;
    return claim || signed ? this.#guarded(visit, client, claim, signed) : NO_CLAIM;
  }

  /** Whether the address is the crawler's, by what is already at hand. Asks nobody. */
  recognises(crawler: Crawler, address: Address): boolean {
    const { dns } = this.#proofs;
    const cached = dns.cache.good(address, Date.now())?.lookup;
    if (cached && isProof(dns.reason(cached, address, crawler))) return true;
    return dns.isKnown(address, crawler) || this.#listsOf(crawler).proof(address) !== undefined;
  }

  #guarded(visit: Visit, client: Client, claim: Claim | undefined, signed: boolean): Finding | Promise<Finding> {
    try {
      const finding = this.#prove(visit, client, claim, signed);
      return finding instanceof Promise ? finding.catch((error) => this.#failed(error, claim)) : finding;
    } catch (error) {
      return this.#failed(error, claim);
    }
  }

  #failed(error: unknown, claim: Claim | undefined): Finding {
    this.#log.error({ err: error }, 'checking a claim failed');
    return claim ? { reason: 'check-error', claim, lookup: undefined } : NO_CLAIM;
  }

  #prove(visit: Visit, client: Client, claim: Claim | undefined, signed: boolean): Finding | Promise<Finding> {
    const listed = claim && client.address && this.#listsOf(claim.crawler).proof(client.address);
    if (listed) return { reason: listed, claim, lookup: undefined };
    const signature = signed ? this.#proofs.signatures.check(visit, claim?.crawler) : undefined;
    if (!(signature instanceof Promise)) return this.#afterSignature(signature, client, claim);
    return within(this.#timeout, signature, 'unavailable' as const).then((result) =>
      this.#afterSignature(result, client, claim),
    );
  }

  #afterSignature(signature: SignatureResult, client: Client, claim: Claim | undefined): Finding | Promise<Finding> {
    if (typeof signature === 'object') {
      const signer = claim?.crawler.id === signature.crawler.id ? claim : this.claims.of(signature.crawler);
      return { reason: 'signed', claim: signer, lookup: undefined };
    }
    if (!claim) return NO_CLAIM;
    const keysMissing = signature === 'unavailable' && claim.crawler.signatureAgents.length > 0;
    const { address, hidden } = client;
    if (hidden || !address) return this.#finding(claim, hidden ?? 'address-unusable', undefined);

    const { dns } = this.#proofs;
    const lookup = claim.crawler.domains.length > 0 ? dns.check(address) : undefined;
    const pending = lookup instanceof Promise;
    const soFar = this.#weigh(claim, address, pending ? undefined : lookup, keysMissing);
    if (isProof(soFar.reason)) return soFar;
    const waits = this.#listsOf(claim.crawler).refresh(this.#timeout);
    if (!pending && waits.length === 0) return soFar;
    return this.#race(claim, address, lookup, waits, keysMissing);
  }

  /** Ends with the first proof, or when DNS and every list have had their say. */
  #race(
    claim: Claim,
    address: Address,
    asked: Lookup | Promise<Lookup> | undefined,
    waits: Promise<unknown>[],
    keysMissing: boolean,
  ): Promise<Finding> {
    let lookup: Lookup | undefined;
    const answer = Promise.resolve(asked).then((result) => {
      lookup = result;
    });
    let left = waits.length + 1;
    return new Promise((resolve, reject) => {
      const weigh = (): void => {
        const finding = this.#weigh(claim, address, lookup, keysMissing);
        if (--left === 0 || isProof(finding.reason)) resolve(finding);
      };
      for (const wait of [answer, ...waits]) wait.then(weigh).catch(reject);
    });
  }

  #weigh(claim: Claim, address: Address, lookup: Lookup | undefined, keysMissing: boolean): Finding {
    const { crawler } = claim;
    const lists = this.#listsOf(crawler);
    const byDns = lookup && this.#proofs.dns.reason(lookup, address, crawler);
    const proof = byDns && isProof(byDns) ? byDns : lists.proof(address);
    if (proof) return { reason: proof, claim, lookup };
    const gap = keysMissing ? 'feed-unavailable' : lists.gap();
    // A "no" from DNS outranks a missing list, unless listed addresses may lack a name.
    const mayLackName = crawler.unnamed === 'any' || (crawler.unnamed === 'ipv6' && typeof address.value === 'bigint');
    if (byDns && !(gap && mayLackName)) return this.#finding(claim, byDns, lookup);
    return this.#finding(claim, gap ?? 'not-listed', lookup);
  }

  /** A claim that cannot be disproved is never held against the visitor. */
  #finding(claim: Claim, reason: Reason, lookup: Lookup | undefined): Finding {
    if (claim.conclusive || REASONS[reason].identity === 'unverifiable') return { reason, claim, lookup };
    return { reason: hasAddressProof(claim.crawler) ? 'miss-proves-nothing' : 'no-method', claim, lookup };
  }

  #listsOf(crawler: Crawler): AddressLists {
    let lists = this.#lists.get(crawler);
    if (!lists) {
      lists = new AddressLists(crawler, this.#proofs.feeds);
      this.#lists.set(crawler, lists);
    }
    return lists;
  }
}
