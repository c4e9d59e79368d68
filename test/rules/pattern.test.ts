import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { LiteralIndex } from '../../src/rules/literal-index.ts';
import { anyOf, Pattern } from '../../src/rules/pattern.ts';
import { SEEDED } from './support.ts';

const textOf = (letters, maxLength) => fc.string({ unit: fc.constantFrom(...letters), maxLength, size: 'max' });

function byRegExp(source, text) {
  const body = source.replace(/\$$/, '').replaceAll('$', '\\$').replaceAll('*', '.*');
  return new RegExp(`^${body}${source.endsWith('$') ? '$' : ''}`).test(text);
}

describe('Pattern', () => {
  it('agrees with a regular expression', () => {
    const property = fc.property(textOf('aab/*$', 7), textOf('aab/$', 9), (source, text) => {
      expect(Pattern.parse(source).matches(text)).toBe(byRegExp(source, text));
    });
    fc.assert(property, { ...SEEDED, numRuns: 5000 });
  });

  it('finds long parts where indexOf does', () => {
    const stretch = (text) => text.replaceAll('a', 'a'.repeat(130));
    const property = fc.property(textOf('aab', 6), textOf('aab', 14), (part, text) => {
      expect(Pattern.parse(`*${stretch(part)}*b`).matches(stretch(text))).toBe(byRegExp(`*${part}*b`, text));
    });
    fc.assert(property, { ...SEEDED, numRuns: 1000 });
  });

  it('ends on what would hang a backtracking matcher', () => {
    const text = `/${'a'.repeat(500_000)}`;
    expect(Pattern.parse(`/${'*a'.repeat(5000)}*b`).matches(text)).toBe(false);
    expect(Pattern.parse(`*b${'a'.repeat(200_000)}`).matches(text)).toBe(false);
    expect(Pattern.parse(`/${'*a'.repeat(5000)}$`).matches(text)).toBe(true);
  });
});

describe('a list of patterns', () => {
  it('matches when one of them does, however long the list', () => {
    const sources = fc.array(
      textOf('abcabc*', 8).map((text) => `/${text}c$`),
      { maxLength: 40, size: 'max' },
    );
    const property = fc.property(sources, textOf('abc', 8), (list, text) => {
      const expected = list.some((source) => byRegExp(source, `/${text}`));
      expect(anyOf(list.map(Pattern.parse))(`/${text}`)).toBe(expected);
    });
    fc.assert(property, SEEDED);
  });
});

describe('LiteralIndex', () => {
  it('names every literal that a text holds, in any case, once', () => {
    const property = fc.property(fc.array(textOf('abAé', 6)), textOf('abBÉ', 40), (literals, text) => {
      const found = [];
      new LiteralIndex(literals.map((literal, i) => [literal, i])).collect(text, found);
      expect(new Set(found).size).toBe(found.length);
      for (const [i, literal] of literals.entries()) {
        if (text.toLowerCase().includes(literal.toLowerCase())) expect(found).toContain(i);
      }
    });
    fc.assert(property, SEEDED);
  });

  it('tells apart literals that share a long prefix', () => {
    const found = [];
    const entries = Array.from({ length: 1000 }, (_, i) => [`/products/category/${1000 + i}/list`, i]);
    new LiteralIndex(entries).collect('/products/category/1500/list', found);
    expect(found).toContain(500);
    expect(found.length).toBeLessThan(5);
  });
});
