import * as z from 'zod';
import { IDENTITIES, KINDS } from '../model.ts';
import { ACTION_NAMES } from '../rules/actions.ts';
import { headerName, hostPattern, list, range, someText, text, upstream, word } from './values.ts';

export const crawlerId = text('a crawler id: letters, digits, dots and hyphens', (input) =>
  /^[a-z\d][\w.-]*$/i.test(input) ? input.toLowerCase() : undefined,
);

const method = text('an HTTP method', (input) => (/^[a-z-]+$/i.test(input) ? input.toUpperCase() : undefined));

const pathPattern = text('a path pattern such as /private/ or "*.pdf$", with no scheme, host or query', (input) =>
  /^[/*.][^?#]*$/.test(input) ? input : undefined,
);

const conditions = z
  .strictObject({
    identity: list(word(IDENTITIES), 1),
    crawler: list(crawlerId, 1).describe('The id that the visit claims.'),
    kind: list(word(KINDS), 1),
    ip: list(range, 1),
    host: list(hostPattern, 1),
    method: list(method, 1),
    path: list(pathPattern, 1).describe('robots.txt patterns: a prefix, with * and $.'),
    query: list(someText, 1).describe('robots.txt patterns, matched against what follows the "?".'),
    userAgent: list(someText, 1).describe('A part of the User-Agent, in any case.'),
    headers: z.record(headerName, list(someText, 1)).describe('Whole values, where * stands for any text.'),
    robots: list(word(['allowed', 'disallowed']), 1),
  })
  .partial();

export type When = z.output<typeof conditions> & { not?: When[] | undefined };
export type WhenInput = z.input<typeof conditions> & { not?: WhenInput | readonly WhenInput[] | undefined };

const when: z.ZodType<When, WhenInput> = conditions
  .extend({
    not: list(
      z.lazy(() => when),
      1,
    )
      .optional()
      .describe('Holds unless these conditions all do. With a list: unless one of its items does.'),
  })
  .meta({ id: 'when' });

export const rule = z.strictObject({
  name: someText.optional().describe('Shown in logs. Default: rule-1, rule-2, …'),
  when: when.prefault({}).describe('All keys must hold. Left out: every visit.'),
  action: word(ACTION_NAMES),
  pace: someText.optional().describe('The name of a pace, or none.'),
  upstream: upstream.optional().describe('Where these visits go, in place of the site.'),
});

export type Rule = z.output<typeof rule> & { name: string };

export function defaultRuleName(index: number): string {
  return `rule-${index + 1}`;
}
