import { hostPatterns } from '../../net/hosts.ts';
import type { Range } from '../../net/ranges.ts';

/** Whether a value matches all that another does. In doubt the answer is no, so that doctor calls no working rule dead. */

/** Lifts a test of two items to two lists. A rule without the key, which is `undefined` here, is covered by no list. */
export function eachBy<T>(covers: (wide: T, narrow: T) => boolean) {
  return (wide: readonly T[], narrow: readonly T[] | undefined): boolean =>
    narrow?.every((item) => wide.some((each) => covers(each, item))) ?? false;
}

export function hasRange(wide: Range, narrow: Range): boolean {
  return typeof wide.first === typeof narrow.first && wide.first <= narrow.first && wide.last >= narrow.last;
}

/** Without a final `$` a pattern is a prefix, and so matches all that a longer one with the same start does. */
export function hasPattern(wide: string, narrow: string): boolean {
  return wide.endsWith('$') ? wide === narrow : narrow.startsWith(wide.endsWith('*') ? wide.slice(0, -1) : wide);
}

export const hasPath = (wide: string, narrow: string): boolean => wide === '/' || hasPattern(wide, narrow);
export const hasHost = (wide: string, narrow: string): boolean =>
  wide === narrow || hostPatterns(narrow).includes(wide);
export const hasText = (wide: string, narrow: string): boolean => narrow.toLowerCase().includes(wide.toLowerCase());
