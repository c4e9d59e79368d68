import type { Crawler } from '../config/crawler-schema.ts';
import { hasAddressProof } from '../config/traits.ts';
import { type Match, TokenSearch } from './token-search.ts';

/** What a User-Agent says that it is. */
export interface Claim {
  readonly crawler: Crawler;
  readonly token: string;
  /** The claim can be disproved, and is no form that is known to run on people's machines. */
  readonly conclusive: boolean;
  /** The robots.txt groups that bind it, most specific first; empty if none does. */
  readonly robotsTokens: readonly string[];
  /** It fetches a page together with its assets. */
  readonly renders: boolean;
}

const AFTER_LIKE = /(?<=(?:^|[^a-z])like )/iy;

function mainClaim(crawler: Crawler): Claim {
  const { userAgents, robotsTokens, name } = crawler;
  const conclusive = crawler.conclusive && hasAddressProof(crawler);
  return { crawler, conclusive, robotsTokens, ...byToken(crawler, userAgents[0] ?? name) };
}

function byToken({ renderTokens }: Crawler, token: string): Pick<Claim, 'token' | 'renders'> {
  return { token, renders: renderTokens.some((each) => each.toLowerCase() === token.toLowerCase()) };
}

/** A policy that empties `userAgents` or `robotsTokens` means the variants too. */
function everyClaim(main: Claim): Claim[] {
  const { userAgents, variants, personalTokens, robotsTokens } = main.crawler;
  if (userAgents.length === 0) return [];
  return [
    main,
    ...userAgents.slice(1).map((token) => ({ ...main, ...byToken(main.crawler, token) })),
    ...Object.entries(variants).map(([token, groups]) => ({
      ...main,
      ...byToken(main.crawler, token),
      robotsTokens: robotsTokens.length > 0 ? groups : robotsTokens,
    })),
    ...personalTokens.map((token) => ({ ...main, token, renders: false, conclusive: false, robotsTokens: [] })),
  ];
}

/** How surely a false claim is found out. A feed may be out of reach, and a claim that rests on one then passes. */
function riskOf({ conclusive, crawler: { feeds, domains, unnamed } }: Claim): number {
  if (!conclusive) return 0;
  return feeds.length === 0 || (domains.length > 0 && unnamed === 'none') ? 2 : 1;
}

/** `TelegramBot (like TwitterBot)` says what it resembles, not what it is. */
function isComparison(userAgent: string, { start }: Match<Claim>): boolean {
  AFTER_LIKE.lastIndex = start;
  return AFTER_LIKE.test(userAgent);
}

/** `bing.com/bingbot.htm`, `claudebot@anthropic.com` */
function isInContactAddress(userAgent: string, { start, end }: Match<Claim>): boolean {
  return (start > 0 && '/.@'.includes(userAgent.charAt(start - 1))) || userAgent.charAt(end) === '@';
}

/** Finds the crawler that a User-Agent claims to be. */
export class Claims {
  readonly #mainClaims = new Map<Crawler, Claim>();
  readonly #search: TokenSearch<Claim>;

  /** Where two crawlers share a token, the later one has it, so a policy's own entries come last. */
  constructor(crawlers: Iterable<Crawler>) {
    const claims = [...crawlers].flatMap((crawler) => everyClaim(this.of(crawler)));
    this.#search = new TokenSearch(claims.map((claim) => [claim.token, claim]));
  }

  /**
   * Among several claims, the first of those most surely disproved, so that no harmless token excuses a false one.
   * Among equals a token in a contact address comes last, since an operator's crawlers often share one help page.
   */
  find(userAgent: string): Claim | undefined {
    let best: Claim | undefined;
    let bestRank = -1;
    for (let match = this.#search.next(userAgent, 0); match; match = this.#search.next(userAgent, match.start + 1)) {
      if (isComparison(userAgent, match)) continue;
      const rank = 2 * riskOf(match.value) + (isInContactAddress(userAgent, match) ? 0 : 1);
      if (rank <= bestRank) continue;
      best = match.value;
      bestRank = rank;
    }
    return best;
  }

  /** The claim of a crawler that is known by other means than a token, such as its signature. */
  of(crawler: Crawler): Claim {
    const claim = this.#mainClaims.get(crawler) ?? mainClaim(crawler);
    this.#mainClaims.set(crawler, claim);
    return claim;
  }
}
