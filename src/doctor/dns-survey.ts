import { now } from '../clock.ts';
import type { Crawler } from '../config/crawler-schema.ts';
import { DEFAULT_CANARIES, type Policy } from '../config/schema.ts';
import { isConfirmed, type Lookup } from '../identity/dns/lookup.ts';
import { Dns } from '../identity/dns/queries.ts';
import { type Address, parseAddress } from '../net/address.ts';

/** Shares of dns.timeout. To wait longer than the gate does tells a late answer from none. */
const TIMEOUTS_WAITED = 2;
const SLOW = 0.5;

export interface SurveyedAddress {
  readonly address: Address;
  /** Whose address it is, if a crawler's. */
  readonly crawler: Crawler | undefined;
  readonly lookup: Lookup;
}

/** What one resolver says about addresses that are known to have a name. */
export interface Survey {
  readonly answers: readonly SurveyedAddress[];
  /** Milliseconds for both steps, for the quickest address that was confirmed; Infinity if none was. */
  readonly time: number;
}

export const isSlow = ({ dns }: Policy, time: number): boolean => time > dns.timeout * SLOW;

/** No one address will do: dns.google is poisoned in China, and a canary needs no forward record. */
function probesOf({ dns, crawlers }: Policy): Map<string, Crawler | undefined> {
  const canaries = [...dns.canaries, ...DEFAULT_CANARIES];
  return new Map([
    ...canaries.map((text) => [text, undefined] as const),
    ...[...crawlers.values()].flatMap((crawler) => crawler.canaries.map((text) => [text, crawler] as const)),
  ]);
}

async function askAll(policy: Policy, servers: string[]): Promise<Survey> {
  const timeout = policy.dns.timeout * TIMEOUTS_WAITED;
  const dns = new Dns(servers, timeout);
  const started = now();
  let time = Infinity;
  const answers = await Promise.all(
    [...probesOf(policy)].map(async ([text, crawler]) => {
      const address = parseAddress(text) as Address;
      const { lookup } = await dns.lookUp(address, () => true, started + timeout);
      if (isConfirmed(lookup)) time = Math.min(time, Math.round(now() - started));
      return { address, crawler, lookup };
    }),
  );
  dns.close();
  return { answers, time };
}

/** A slow resolver gets a second try, so that one hiccup, there or here, raises no alarm. */
export async function survey(policy: Policy, servers: string[]): Promise<Survey> {
  const first = await askAll(policy, servers);
  if (first.time === Infinity || !isSlow(policy, first.time)) return first;
  const second = await askAll(policy, servers);
  return second.time < first.time ? second : first;
}
