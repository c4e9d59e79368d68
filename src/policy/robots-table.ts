import { unescapeByte } from './bytes.ts';
import { Pattern, shortlister } from './pattern.ts';
import type { RobotsRule } from './robots-file.ts';

/** An escape, or a byte that a URL cannot hold as it is. */
const RESPELLED = /%[\da-fA-F]{2}|[^!#-;=?-[\]_a-z~]/g;

/** Gives paths and patterns one spelling, as RFC 9309 asks. `%2A` and `%24` are how a pattern says `*` and `$`. */
export function normaliseEscapes(bytes: string): string {
  if (bytes.search(RESPELLED) < 0) return bytes;
  return bytes.replace(RESPELLED, (found) => {
    if (found.length === 1) return `%${found.charCodeAt(0).toString(16).toUpperCase().padStart(2, '0')}`;
    const byte = unescapeByte(found);
    return /[\w.~*$-]/.test(byte) ? byte : found.toUpperCase();
  });
}

interface Entry {
  readonly rule: RobotsRule;
  readonly pattern: Pattern;
  readonly length: number;
}

function entry(rule: RobotsRule, source: string): Entry {
  const pattern = Pattern.parse(source).map(normaliseEscapes);
  return { rule, pattern, length: pattern.length };
}

function isMoreSpecific(a: Entry, b: Entry): boolean {
  if (a.length !== b.length) return a.length > b.length;
  return a.rule.allow === b.rule.allow ? a.rule.number < b.rule.number : a.rule.allow;
}

export interface Matches {
  /** The line that decides by RFC 9309: the longest that matches, and of equals an Allow. */
  readonly longest: RobotsRule | undefined;
  /** The line that decides by Baidu's older help: the first that matches. */
  readonly first: RobotsRule | undefined;
}

/** The Allow and Disallow lines that bind one crawler, compiled. */
export class RobotsTable {
  readonly #shortlist: (path: string) => readonly Entry[];

  /** With `baidu`, a pattern that has no leading slash may match anywhere. To others it matches nothing. */
  constructor(rules: readonly RobotsRule[], baidu: boolean) {
    const entries: Entry[] = [];
    for (const rule of rules) {
      const { pattern } = rule;
      if (pattern.startsWith('/') || pattern.startsWith('*')) entries.push(entry(rule, pattern));
      else if (baidu && pattern !== '') entries.push(entry(rule, `*${pattern}`));
      // Google takes leave to fetch a folder's index page as leave to fetch the folder.
      const index = rule.allow ? pattern.search(/\/index\.htm[^/]*$/) : -1;
      if (index >= 0) entries.push(entry(rule, `${pattern.slice(0, index)}/$`));
    }
    this.#shortlist = shortlister(entries, ({ pattern }) => pattern);
  }

  /** Takes a path and query with normalised escapes. */
  match(path: string): Matches {
    let longest: Entry | undefined;
    let first: RobotsRule | undefined;
    for (const each of this.#shortlist(path)) {
      if (!each.pattern.matches(path)) continue;
      if (!longest || isMoreSpecific(each, longest)) longest = each;
      if (!first || each.rule.number < first.number) first = each.rule;
    }
    return { longest: longest?.rule, first };
  }
}
