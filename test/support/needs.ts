import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, it } from 'vitest';
import { findProgram } from '../../bench/support/programs.ts';

export { findProgram };

function describeWith(missing: string[], title: string, body: () => void) {
  if (missing.length === 0) return describe(title, body);
  const notice = `needs ${missing.join(', ')}`;
  if (!process.env.CI) console.warn(`Skipping "${title}": ${notice}`);
  return describe(title, () => {
    it.skipIf(!process.env.CI)(notice, () => {
      throw new Error(notice);
    });
  });
}

/** Like describe, but skips with a notice when a program is missing, and fails under CI. */
export function describeWithPrograms(programs: string[], title: string, body: () => void) {
  return describeWith(
    programs.filter((program) => !findProgram(program)),
    title,
    body,
  );
}

/** The same for the public test data, which is not part of the repository. */
export function describeWithCorpora(title: string, body: () => void) {
  return describeWith(process.env.SPIDERGATE_CORPORA ? [] : ['SPIDERGATE_CORPORA'], title, body);
}

export const corpusPath = (name: string) => join(process.env.SPIDERGATE_CORPORA ?? '', name);

export const corpusRows = (name: string) =>
  readFileSync(corpusPath(name), 'utf8')
    .split('\n')
    .filter(Boolean)
    .map((line) => line.split('\t'));
