import { isAscii, toBytes } from '../bytes.ts';
import type { When } from '../config/rule-schema.ts';
import { RangeSet } from '../net/ranges.ts';
import type { Subject } from './match-context.ts';
import { anyOf, Pattern } from './pattern.ts';
import { foldCase, PATH, QUERY, type Syntax, type UrlVariants } from './url-variants.ts';

/** Yes, no, or maybe. A maybe is the sum of its doubts, so that `|` is "and". */
export type Truth = number;
export const YES = 0;
/** It holds if the visit is the crawler that it claims to be. */
export const UNPROVED = 1;
/** It holds in some readings of the request. */
export const AMBIGUOUS = 2;
export const NO = 4;

export interface Condition {
  /** The key in `when`; for a header, `header` and its name. */
  readonly key: string;
  /** For the index: the condition fails unless the visit has one of these. */
  readonly needs: readonly string[];
  test(subject: Subject): Truth;
}

export const HEADER_KEY = 'header ';

function truth(holds: boolean): Truth {
  return holds ? YES : NO;
}

function oneOf(key: string, values: readonly string[], read: (subject: Subject) => string | undefined): Condition {
  const wanted = new Set<string | undefined>(values);
  return { key, needs: values, test: (subject) => truth(wanted.has(read(subject))) };
}

function claiming(condition: Condition, doubted: boolean): Condition {
  if (!doubted) return condition;
  const test = (subject: Subject): Truth => {
    const result = condition.test(subject);
    return result === YES && subject.facts.identity === 'unverifiable' ? UNPROVED : result;
  };
  return { ...condition, test };
}

function someOf(key: string, values: readonly string[], read: (subject: Subject) => readonly string[]): Condition {
  const wanted = new Set(values);
  return { key, needs: values, test: (subject) => truth(read(subject).some((value) => wanted.has(value))) };
}

function literalsOf(patterns: readonly Pattern[]): string[] {
  return [...new Set(patterns.map((pattern) => pattern.literal.toLowerCase()))];
}

function spelled(
  key: string,
  sources: readonly string[],
  syntax: Syntax,
  read: (subject: Subject) => UrlVariants | undefined,
): Condition {
  const written = sources.map((source) => Pattern.parse(toBytes(source)).map(syntax.normalise));
  const decoded = [...new Set([...written, ...written.map((pattern) => pattern.map(syntax.decode))])];
  const foreign = decoded.filter((pattern) => !isAscii(pattern.text)).map((pattern) => pattern.map(foldCase));
  const asWritten = anyOf(written);
  const exactly = decoded.length === written.length ? asWritten : anyOf(decoded);
  const inLowerCase = anyOf(decoded.map((pattern) => pattern.map((part) => part.toLowerCase())));
  const inForeignForm = foreign.length > 0 ? anyOf(foreign) : undefined;
  const test = (subject: Subject): Truth => {
    const spellings = read(subject);
    if (!spellings) return NO;
    const { readings } = spellings;
    if (!readings) return AMBIGUOUS;
    if (asWritten(readings[0] as string) && (readings.length === 1 || readings.every(exactly))) return YES;
    return spellings.lowerCase.some(inLowerCase) || (inForeignForm && spellings.foreign.some(inForeignForm))
      ? AMBIGUOUS
      : NO;
  };
  return { key, needs: literalsOf([...decoded, ...foreign]), test };
}

function userAgent(parts: readonly string[]): Condition {
  const patterns = parts.map((part) => new Pattern(['', toBytes(part).toLowerCase()], false));
  const matches = anyOf(patterns);
  return { key: 'userAgent', needs: literalsOf(patterns), test: (subject) => truth(matches(subject.userAgent)) };
}

function header(name: string, values: readonly string[]): Condition {
  const texts = values.map(toBytes);
  const patterns = texts.map((text) => new Pattern(text.split('*'), true));
  const whole = anyOf(patterns);
  // Repeated headers come joined by ', ', so any stretch between two such joints may have been one header.
  const among = anyOf(texts.map((text) => new Pattern(`*, ${text.toLowerCase()}, `.split('*'), false)));
  const test = ({ facts }: Subject): Truth => {
    const value = facts.visit.header(name);
    if (value === undefined) return NO;
    if (whole(value)) return YES;
    return among(`, ${value.toLowerCase()}, `) ? AMBIGUOUS : NO;
  };
  return { key: HEADER_KEY + name, needs: literalsOf(patterns), test };
}

function ip(ranges: NonNullable<When['ip']>): Condition {
  const set = new RangeSet(ranges);
  return {
    key: 'ip',
    needs: ranges.map((range) => range.text),
    test: ({ facts }) => truth(facts.address !== undefined && set.has(facts.address)),
  };
}

function not(conditions: readonly Condition[]): Condition {
  const test = (subject: Subject): Truth => {
    const result = testAll(conditions, subject);
    return result === YES ? NO : result === NO ? YES : result;
  };
  return { key: 'not', needs: [], test };
}

/** Cheap conditions come first. With `doubtClaims`, an unverifiable visit's claim is only a maybe. */
export function compileConditions(when: When, doubtClaims: boolean): Condition[] {
  // Baidu's form: `.gif$` is short for `*.gif$`.
  const paths = when.path?.map((path) => (path.startsWith('.') ? `*${path}` : path));
  const queries = when.query?.map((query) => query.replace(/^\?/, ''));
  const crawler = when.crawler && oneOf('crawler', when.crawler, ({ facts }) => facts.claim?.id);
  const kind = when.kind && someOf('kind', when.kind, ({ facts }) => facts.claim?.kind ?? []);
  return [
    crawler && claiming(crawler, doubtClaims),
    kind && claiming(kind, doubtClaims),
    when.robots && oneOf('robots', when.robots, ({ facts }) => facts.robots),
    when.identity && oneOf('identity', when.identity, ({ facts }) => facts.identity),
    when.ip && ip(when.ip),
    when.method && oneOf('method', when.method, ({ facts }) => facts.visit.method.toUpperCase()),
    paths && spelled('path', paths, PATH, (subject) => subject.path),
    queries && spelled('query', queries, QUERY, (subject) => subject.query),
    when.host && someOf('host', when.host, (subject) => subject.hosts),
    ...Object.entries(when.headers ?? {}).map(([name, values]) => header(name, values)),
    when.userAgent && userAgent(when.userAgent),
    ...(when.not ?? []).map((inner) => not(compileConditions(inner, doubtClaims))),
  ].filter((condition) => condition !== undefined);
}

export function testAll(conditions: readonly Condition[], subject: Subject): Truth {
  let result = YES;
  for (const condition of conditions) {
    result |= condition.test(subject);
    if (result >= NO) return NO;
  }
  return result;
}

const MISSES: Readonly<Record<string, string>> = {
  crawler: 'the visit does not claim a crawler that it names',
  kind: 'the visit does not claim a crawler of its kind',
  robots: 'robots.txt does not give the answer that it names',
  identity: 'the visit has another identity',
  ip: 'the address is not in its ranges',
  userAgent: 'the User-Agent does not contain its text',
  not: 'its "not" excludes this visit',
};

/** Why conditions that do not hold fail. It quotes nothing of the visitor's. */
export function describeMiss(conditions: readonly Condition[], subject: Subject): string {
  const { key } = conditions.find((condition) => condition.test(subject) === NO) as Condition;
  return MISSES[key] ?? `the ${key} does not match`;
}
