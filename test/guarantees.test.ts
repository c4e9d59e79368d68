import { readFileSync } from 'node:fs';
import { load as parse } from 'js-yaml';
import { expect, it } from 'vitest';
import { SCENARIOS } from '../bench/soak/scenarios.ts';
import { loadPolicy } from '../src/config/load.ts';

const PAGE = new URL('../docs/guarantees.md', import.meta.url);
const [faults, limits] = readFileSync(PAGE, 'utf8').split('\n## Limits\n');
const proofsIn = (text) =>
  [...text.matchAll(/\[([^\]]+)\]\((\.\.\/[^)]+)\)/g)].map(([, title, file]) => ({ title, file }));
const isSoak = ({ title }) => title.startsWith('soak: ');

/** A title is followed by its body: after a comma in `it(…)`, or after a colon in a table of cases. */
function exists({ title, file }) {
  const source = readFileSync(new URL(file, PAGE), 'utf8');
  return [`'${title}'`, `"${title}"`].some((quoted) => source.includes(`${quoted},`) || source.includes(`${quoted}:`));
}

it('gives every fault a proof', () => {
  const rows = faults.match(/^\| (?!Fault |---).*/gm);
  expect(rows.length).toBeGreaterThan(50);
  expect(rows.filter((row) => proofsIn(row.split(' | ').at(-1)).length === 0)).toEqual([]);
});

it('names only tests that exist', () => {
  expect(proofsIn(faults).filter((proof) => !isSoak(proof) && !exists(proof))).toEqual([]);
});

it('names every scenario of the soak, and no other', () => {
  const named = proofsIn(faults)
    .filter(isSoak)
    .map(({ title }) => title.slice('soak: '.length));
  expect(new Set(named)).toEqual(new Set(Object.keys(SCENARIOS)));
});

it('shows the default of each limit that has a key', () => {
  const shown = [...limits.matchAll(/\| `(\w+)` \| `([\w.]+)` \|/g)];
  const overrides = shown.map(([, value, key]) => ({ source: key, path: key.split('.'), value: parse(value) }));
  expect(overrides.length).toBeGreaterThan(25);
  expect(loadPolicy({}, overrides)).toEqual(loadPolicy({}));
});
