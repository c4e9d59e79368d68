import { LRUCache } from 'lru-cache';
import type { Claim, Claims } from '../identity/claims.ts';
import { copied } from '../text.ts';

const MAX_AGENTS = 20_000;
const LONGEST_AGENT = 512;

/** A log repeats a few User-Agents endlessly, and to look one up is quicker than to search it. */
export class ClaimCache {
  readonly #claims: Claims;
  readonly #known = new LRUCache<string, Claim | false>({ max: MAX_AGENTS });

  constructor(claims: Claims) {
    this.#claims = claims;
  }

  find(userAgent: string): Claim | undefined {
    const known = this.#known.get(userAgent);
    if (known !== undefined) return known || undefined;
    const claim = this.#claims.find(userAgent);
    if (userAgent.length <= LONGEST_AGENT) this.#known.set(copied(userAgent), claim ?? false);
    return claim;
  }
}
