import { readCombined } from './combined.ts';
import type { Reading } from './entry.ts';
import { readJson } from './json.ts';
import { w3cReader } from './w3c.ts';

export type LineReader = (line: string) => Reading;

const HASH = 35;
const BRACE = 123;

/** Makes the reader of one file. Each line is recognised by itself, so a log may change its format midway. */
export function lineReader(custom?: LineReader): LineReader {
  let w3c: LineReader | undefined;

  function readText(line: string): Reading {
    if (line.length === 0) return 'other';
    if (!w3c) return readCombined(line);
    const reading = w3c(line);
    return typeof reading === 'string' && line.includes('] "') ? readCombined(line) : reading;
  }

  const readInner: LineReader = (line) => (line.startsWith('{') ? readJson(line, readText) : readText(line));

  return (line) => {
    const first = line.charCodeAt(0);
    if (first === HASH) {
      if (/^#Fields:/i.test(line)) w3c = w3cReader(line);
      return 'other';
    }
    if (custom) return custom(line);
    return first === BRACE ? readJson(line, readInner) : readText(line);
  };
}
