import type { When } from './rule-schema.ts';
import type { Policy } from './schema.ts';

/** Questions about a policy that several parts ask. */

/** A rule's conditions, and those inside each of its `not`s. */
export function everyWhen(when: When): When[] {
  return [when, ...(when.not ?? []).flatMap(everyWhen)];
}

export function mentions(when: When, key: keyof When): boolean {
  return everyWhen(when).some((each) => each[key] !== undefined);
}

/** Whether the policy names a site to forward to. */
export function hasSite({ upstream, hosts }: Policy): boolean {
  return upstream !== undefined || Object.keys(hosts).length > 0;
}

/** Whether the origin's answers must be timed. */
export function hasBackoff({ paces }: Policy): boolean {
  return [...paces.values()].some((pace) => pace.backoff);
}
