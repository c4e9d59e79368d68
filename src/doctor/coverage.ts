import { isDeepStrictEqual } from 'node:util';
import type { Crawler } from '../config/crawler-schema.ts';
import type { When } from '../config/rule-schema.ts';
import type { Policy } from '../config/schema.ts';
import { hostPatterns } from '../net/hosts.ts';
import type { Range } from '../net/ranges.ts';

/** Whether `wide` holds wherever `narrow` does. In doubt it says no, so that no working rule is called dead. */
export type Covers = (wide: When, narrow: When) => boolean;

function all<T>(
  wide: readonly T[] | undefined,
  narrow: readonly T[] | undefined,
  has: (wide: T, narrow: T) => boolean,
): boolean {
  return !wide || (narrow?.every((item) => wide.some((each) => has(each, item))) ?? false);
}

function hasRange(wide: Range, narrow: Range): boolean {
  return typeof wide.first === typeof narrow.first && wide.first <= narrow.first && wide.last >= narrow.last;
}

/** Without a final `$` a pattern is a prefix, and so matches all that a longer one with the same start does. */
function hasPattern(wide: string, narrow: string): boolean {
  return wide.endsWith('$') ? wide === narrow : narrow.startsWith(wide.endsWith('*') ? wide.slice(0, -1) : wide);
}

/** A path that a pattern matches, with `start` in place of a leading wildcard. */
export function samplePath(pattern: string, start = '/'): string {
  const path = pattern.replace(/^\/?\*+|^\/|\$$/g, '').replaceAll('*', 'x');
  return start + (start === '/' ? path.replace(/^\//, '') : path);
}

const hasPath = (wide: string, narrow: string): boolean => wide === '/' || hasPattern(wide, narrow);
const hasHost = (wide: string, narrow: string): boolean => wide === narrow || hostPatterns(narrow).includes(wide);
const hasText = (wide: string, narrow: string): boolean => narrow.toLowerCase().includes(wide.toLowerCase());

/** The crawlers that a visit may claim under `crawler` and `kind`; undefined if neither is named. */
export function crawlersOf({ crawlers }: Policy, { crawler, kind }: When): Crawler[] | undefined {
  if (!crawler && !kind) return undefined;
  const named = crawler?.flatMap((id) => crawlers.get(id) ?? []) ?? [...crawlers.values()];
  return named.filter((each) => !kind || each.kind.some((one) => kind.includes(one)));
}

export function coverageIn(policy: Policy): Covers {
  const claimed = new Map<When, Crawler[] | undefined>();
  const claims = (when: When): Crawler[] | undefined => {
    if (!when.crawler && !when.kind) return undefined;
    if (!claimed.has(when)) claimed.set(when, crawlersOf(policy, when));
    return claimed.get(when);
  };
  const byClaim: Covers = (wide, narrow) => all(claims(wide), claims(narrow), Object.is);
  const byKey: Record<keyof When, Covers> = {
    ip: (wide, narrow) => all(wide.ip, narrow.ip, hasRange),
    path: (wide, narrow) => all(wide.path, narrow.path, hasPath),
    userAgent: (wide, narrow) => all(wide.userAgent, narrow.userAgent, hasText),
    host: (wide, narrow) => all(wide.host, narrow.host, hasHost),
    query: (wide, narrow) => all(wide.query, narrow.query, hasPattern),
    identity: (wide, narrow) => all(wide.identity, narrow.identity, Object.is),
    method: (wide, narrow) => all(wide.method, narrow.method, Object.is),
    robots: (wide, narrow) => all(wide.robots, narrow.robots, Object.is),
    crawler: byClaim,
    kind: byClaim,
    headers: (wide, narrow) =>
      Object.entries(wide.headers ?? {}).every(([name, values]) =>
        all(values, narrow.headers?.[name], (one, other) => one === '*' || one === other),
      ),
    not: (wide, narrow) =>
      (wide.not ?? []).every(
        (excluded) =>
          narrow.not?.some((each) => isDeepStrictEqual(each, excluded)) || disjoint(claims(excluded), claims(narrow)),
      ),
  };
  return (wide, narrow) => (Object.keys(wide) as (keyof When)[]).every((key) => byKey[key](wide, narrow));
}

function disjoint(some: Crawler[] | undefined, others: Crawler[] | undefined): boolean {
  return some !== undefined && others !== undefined && !some.some((crawler) => others.includes(crawler));
}
