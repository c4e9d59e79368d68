import { isAscii } from '../bytes.ts';
import type { When } from '../config/rule-schema.ts';
import { floorIndex, type Range } from '../net/ranges.ts';
import { type Condition, HEADER_KEY } from './conditions.ts';
import { GRAM, LiteralIndex } from './literal-index.ts';
import type { Subject } from './match-context.ts';
import type { UrlVariants } from './url-variants.ts';

/** Adds the positions of the rules that a visit may match. */
type Finder = (subject: Subject, found: number[]) => void;
type Value = Range['first'];
type Filed<Key> = readonly [key: Key, position: number];

export interface Indexable {
  readonly conditions: readonly Condition[];
  readonly ranges: readonly Range[];
}

function append<T>(lists: Map<string, T[]>, key: string, item: T): void {
  const list = lists.get(key);
  if (list) list.push(item);
  else lists.set(key, [item]);
}

function byValue(entries: Filed<string>[], read: (subject: Subject) => readonly string[] | string | undefined): Finder {
  const positions = new Map<string, number[]>();
  for (const [value, position] of entries) append(positions, value, position);
  const collect = (value: string, found: number[]): void => {
    const list = positions.get(value);
    if (list) for (const position of list) found.push(position);
  };
  return (subject, found) => {
    const values = read(subject);
    if (typeof values === 'string') collect(values, found);
    else if (values) for (const value of values) collect(value, found);
  };
}

function byText(entries: Filed<string>[], read: (subject: Subject) => string | undefined): Finder {
  const index = new LiteralIndex(entries);
  return (subject, found) => {
    const text = read(subject);
    if (text !== undefined) index.collect(text, found);
  };
}

function bySpelling(entries: Filed<string>[], read: (subject: Subject) => UrlVariants | undefined): Finder {
  const index = new LiteralIndex(entries);
  const foreign = entries.some(([literal]) => !isAscii(literal));
  return (subject, found) => {
    const spellings = read(subject);
    if (!spellings) return;
    const { readings } = spellings;
    if (!readings) for (const [, position] of entries) found.push(position);
    else index.collect(readings.length === 1 ? (readings[0] as string) : readings.join('\n'), found);
    if (foreign && spellings.foreign.length > 0) index.collect(spellings.foreign.join('\n'), found);
  };
}

/** CIDR ranges nest or lie apart. So those around an address are the last that starts at or before it, and its parents. */
function byRange(entries: Filed<Range>[], family: 'number' | 'bigint'): Finder {
  const sorted = entries
    .filter(([range]) => typeof range.first === family)
    .sort(([a], [b]) => (a.first < b.first ? -1 : a.first > b.first ? 1 : a.prefix - b.prefix));
  // Packed, a search touches a few cache lines and not a heap number at each step.
  const packed = (values: Value[]): ArrayLike<Value> =>
    family === 'number' ? Uint32Array.from(values as number[]) : values;
  const firsts = packed(sorted.map(([range]) => range.first));
  const lasts = packed(sorted.map(([range]) => range.last));
  const positions = Int32Array.from(sorted, ([, position]) => position);
  const parents = new Int32Array(sorted.length);
  const enclosing = (start: number, value: Value): number => {
    let at = start;
    while (at >= 0 && (lasts[at] as Value) < value) at = parents[at] as number;
    return at;
  };
  for (const [at, [{ first }]] of sorted.entries()) parents[at] = enclosing(at - 1, first);
  return ({ facts }, found) => {
    const value = facts.address?.value;
    if (value === undefined || typeof value !== family) return;
    for (let at = enclosing(floorIndex(firsts, value), value); at >= 0; at = parents[at] as number) {
      found.push(positions[at] as number);
    }
  };
}

/** Every key of `when` has a finder, so that a new condition cannot leave its rules unfound. */
const FINDERS: Readonly<Record<Exclude<keyof When, 'ip' | 'headers' | 'not'>, (entries: Filed<string>[]) => Finder>> = {
  crawler: (entries) => byValue(entries, ({ facts }) => facts.claim?.id),
  kind: (entries) => byValue(entries, ({ facts }) => facts.claim?.kind),
  robots: (entries) => byValue(entries, ({ facts }) => facts.robots),
  identity: (entries) => byValue(entries, ({ facts }) => facts.identity),
  method: (entries) => byValue(entries, ({ facts }) => facts.visit.method.toUpperCase()),
  path: (entries) => bySpelling(entries, (subject) => subject.path),
  query: (entries) => bySpelling(entries, (subject) => subject.query),
  userAgent: (entries) => byText(entries, ({ facts }) => facts.visit.userAgent),
  host: (entries) =>
    byText(
      entries.map(([pattern, position]) => [pattern.replace('*', ''), position]),
      ({ facts }) => facts.visit.host,
    ),
};

function finderFor(key: string, entries: Filed<string>[]): Finder {
  if (!key.startsWith(HEADER_KEY)) return FINDERS[key as keyof typeof FINDERS](entries);
  const name = key.slice(HEADER_KEY.length);
  return byText(entries, ({ facts }) => facts.visit.header(name));
}

/** Returns a function that picks, of a rule's conditions, the one that the fewest other rules share. */
function keyChooser(rules: readonly Indexable[]): (rule: Indexable) => Condition | undefined {
  const sample = ({ key, needs }: Condition): string => `${key} ${needs[0]}`;
  const sharers = new Map<string, Condition[]>();
  for (const condition of rules.flatMap((rule) => rule.conditions)) append(sharers, sample(condition), condition);
  const cost = (condition: Condition): number => {
    const vague = /^(path|userAgent)$/.test(condition.key) && condition.needs.some((text) => text.length < GRAM);
    return vague ? rules.length + 1 : (sharers.get(sample(condition)) as Condition[]).length;
  };
  return ({ conditions }) => conditions.filter(({ needs }) => needs.length > 0).sort((a, b) => cost(a) - cost(b))[0];
}

/** Files each rule under one of its conditions, so that a visit meets only the rules that it may match. */
export class RuleIndex {
  readonly #finders: Finder[] = [];
  readonly #unfiled: number[] = [];

  constructor(rules: readonly Indexable[]) {
    const chooseKey = keyChooser(rules);
    const texts = new Map<string, Filed<string>[]>();
    const ranges: Filed<Range>[] = [];
    for (const [position, rule] of rules.entries()) {
      const condition = chooseKey(rule);
      if (!condition) this.#unfiled.push(position);
      else if (condition.key === 'ip') for (const range of rule.ranges) ranges.push([range, position]);
      else for (const text of condition.needs) append(texts, condition.key, [text, position]);
    }
    for (const [key, entries] of texts) this.#finders.push(finderFor(key, entries));
    if (ranges.length > 0) this.#finders.push(byRange(ranges, 'number'), byRange(ranges, 'bigint'));
  }

  /** The positions of the rules worth testing, in order. */
  candidates(subject: Subject): readonly number[] {
    const found: number[] = [];
    for (const find of this.#finders) find(subject, found);
    if (found.length === 0) return this.#unfiled;
    for (const position of this.#unfiled) found.push(position);
    if (found.length === 1) return found;
    return found.sort((a, b) => a - b).filter((position, i) => i === 0 || position !== found[i - 1]);
  }
}
