import type { Crawler } from '../config/crawler-schema.ts';
import { within } from '../deadline.ts';
import type { Gate } from '../gate.ts';
import type { Lookup, NameCheck } from '../identity/dns/lookup.ts';
import type { Address } from '../net/address.ts';
import { RangeSet } from '../net/ranges.ts';
import { shownSource } from '../remote/sources.ts';
import { printable } from '../text.ts';

/** How long a command waits for published lists, in milliseconds. */
const FEED_TIMEOUT = 3000;

export const BROKEN_RESOLVER =
  'The DNS resolver is broken: it gives no true answer for any of dns.canaries, so its answers prove nothing.';
export const RESOLVER_FIX =
  'Set dns.servers (or --dns-servers) to a resolver that does reverse look-ups, such as 223.5.5.5 or 1.1.1.1.';

/** Fetches each list once. Ends when all have had their say, or are no longer worth waiting for. */
export async function fetchFeeds(gate: Gate, sources: readonly string[], timeLimit = FEED_TIMEOUT): Promise<void> {
  await within(timeLimit, Promise.all(sources.map((source) => gate.feeds.get(source).refresh())), undefined);
}

/** Why a list is not at hand, if it is not. */
export function feedProblem(gate: Gate, source: string): string | undefined {
  const { enabled, ranges } = gate.feeds.get(source);
  if (ranges) return undefined;
  if (!enabled) return 'fetchFeeds is off';
  return gate.feeds.status().find((each) => each.source === shownSource(source))?.error ?? 'no answer in time';
}

export interface ListCheck {
  readonly list: 'ranges' | 'networks' | 'reportedNetworks' | 'feed';
  readonly source?: string;
  /** Null if the list is not at hand. */
  readonly listed: boolean | null;
  readonly error?: string | undefined;
}

/** Looks addresses up in one crawler's lists. */
export function listChecker(gate: Gate, crawler: Crawler): (address: Address) => ListCheck[] {
  const fixed = (['ranges', 'networks', 'reportedNetworks'] as const)
    .filter((list) => crawler[list].length > 0)
    .map((list) => ({ list, set: new RangeSet(crawler[list]) }));
  return (address) => [
    // Reported networks are worth a line only where they make a difference.
    ...fixed
      .map(({ list, set }) => ({ list, listed: set.has(address) }))
      .filter(({ list, listed }) => listed || list !== 'reportedNetworks'),
    ...crawler.feeds.map((source) => ({
      list: 'feed' as const,
      source: shownSource(source),
      listed: gate.feeds.get(source).ranges?.has(address) ?? null,
      error: feedProblem(gate, source),
    })),
  ];
}

export const NO_NAME: Readonly<Record<Lookup['ptr'], string>> = {
  found: '',
  none: 'no name',
  failed: 'no answer',
  busy: 'not asked',
  'resolver-broken': 'no answer: the resolver is broken',
};

export function forwardAnswer({ forward, addresses }: NameCheck): string {
  return addresses.join(', ') || (forward === 'none' ? 'no address' : 'no answer');
}

/** Both steps in a few words, for the name that tells most. */
export function dnsChain({ ptr, names }: Lookup): string {
  const check = names.find(({ forward }) => forward === 'match') ?? names[0];
  if (!check) return NO_NAME[ptr];
  return printable(check.name) + (check.forward === 'unasked' ? '' : ` → ${forwardAnswer(check)}`);
}
