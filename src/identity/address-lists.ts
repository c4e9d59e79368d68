import type { Crawler } from '../config/crawler-schema.ts';
import { within } from '../deadline.ts';
import type { Reason } from '../model.ts';
import type { Address } from '../net/address.ts';
import { RangeSet } from '../net/ranges.ts';
import type { Feed, Feeds } from './feeds.ts';

/** How long a fetch of a feed that has not been answering may hold up a "no" from DNS. */
const GRACE = 500;

/** When each feed's present fetch began. */
const fetchStarts = new WeakMap<Feed, number>();

/** One crawler's static ranges and published lists. */
export class AddressLists {
  readonly #ranges: RangeSet;
  readonly #feeds: readonly Feed[];
  readonly #hasDns: boolean;

  constructor(crawler: Crawler, feeds: Feeds) {
    this.#ranges = new RangeSet(crawler.ranges);
    this.#feeds = crawler.feeds.map((source) => feeds.get(source));
    this.#hasDns = crawler.domains.length > 0;
  }

  proof(address: Address): Reason | undefined {
    if (this.#ranges.has(address)) return 'in-ranges';
    for (const feed of this.#feeds) if (feed.ranges?.has(address)) return 'in-feed';
    return undefined;
  }

  /** Why a miss in these lists proves nothing just now, if it does not. */
  gap(): Reason | undefined {
    const missing = this.#feeds.filter((feed) => !feed.fresh);
    if (missing.length === 0) return undefined;
    return missing.some((feed) => feed.enabled) ? 'feed-unavailable' : 'feeds-off';
  }

  /** Asks for newer lists after a miss. Each promise ends with its fetch, or when that is no longer worth waiting for. */
  refresh(timeout: number): Promise<unknown>[] {
    const waits: Promise<unknown>[] = [];
    for (const feed of this.#feeds) {
      const fetching = feed.refresh();
      if (!fetching) continue;
      if (!fetchStarts.has(feed)) {
        fetchStarts.set(feed, Date.now());
        fetching.then(() => fetchStarts.delete(feed));
      }
      const patience = feed.reachable || !this.#hasDns ? timeout : Math.min(GRACE, timeout);
      const left = (fetchStarts.get(feed) as number) + patience - Date.now();
      if (left > 0) waits.push(within(left, fetching, undefined));
    }
    return waits;
  }
}
