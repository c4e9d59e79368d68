import type { Crawler } from '../../config/crawler-schema.ts';
import { type Policy, policySchema } from '../../config/schema.ts';
import { Dns } from '../../identity/dns.ts';
import type { Lookup } from '../../identity/lookup.ts';
import { type Address, parseAddress } from '../../net/address.ts';
import { CRAWLER_AGENTS } from './engines.ts';

/** Shares of dns.timeout. To wait longer than the gate does tells a late answer from none. */
const PATIENCE = 2;
const SLOW = 0.5;

export interface Answer {
  readonly address: Address;
  /** Whose address it is, if a crawler's. */
  readonly crawler: Crawler | undefined;
  readonly lookup: Lookup;
}

/** What one resolver says about addresses that are known to have a name. */
export interface Survey {
  readonly answers: readonly Answer[];
  /** Milliseconds for both steps, for the quickest address that was confirmed; Infinity if none was. */
  readonly time: number;
}

const isConfirmed = ({ names }: Lookup): boolean => names.some(({ forward }) => forward === 'match');

export const isSlow = ({ dns }: Policy, time: number): boolean => time > dns.timeout * SLOW;

/** No one address will do: dns.google is poisoned in China, and a canary needs no forward record. */
function probesOf({ dns, crawlers }: Policy): Map<string, Crawler | undefined> {
  const canaries = [...dns.canaries, ...policySchema.shape.dns.parse({}).canaries];
  return new Map([
    ...canaries.map((text) => [text, undefined] as const),
    ...CRAWLER_AGENTS.map(({ address, crawler = '' }) => [address, crawlers.get(crawler)] as const),
  ]);
}

async function askAll(policy: Policy, servers: string[]): Promise<Survey> {
  const timeout = policy.dns.timeout * PATIENCE;
  const dns = new Dns({ ...policy.dns, servers, timeout });
  const started = Date.now();
  let time = Infinity;
  const answers = await Promise.all(
    [...probesOf(policy)].map(async ([text, crawler]) => {
      const address = parseAddress(text) as Address;
      const lookup = await dns.lookUp(address, () => true, started + timeout);
      if (isConfirmed(lookup)) time = Math.min(time, Date.now() - started);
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
