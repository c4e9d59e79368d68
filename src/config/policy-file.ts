import { readFileSync, statSync } from 'node:fs';
import { type Document, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, visit, type YAMLError } from 'yaml';
import { messageOf } from '../text.ts';
import { type Path, PolicyError, type Problem } from './problems.ts';

const LARGEST_FILE = 16 << 20;

export interface PolicyFile {
  readonly data: unknown;
  /** Where a key stands, or else the nearest of its parents. */
  locate(path: Path): { line: number; column: number };
}

function readText(file: string): string {
  const fail = (message: string): PolicyError => new PolicyError([{ file, key: '', message }]);
  let bytes: Buffer | undefined;
  try {
    if (statSync(file).size <= LARGEST_FILE) bytes = readFileSync(file);
  } catch (error) {
    const missing = (error as NodeJS.ErrnoException).code === 'ENOENT';
    throw fail(`cannot be read: ${missing ? 'there is no such file' : messageOf(error)}`);
  }
  if (!bytes) throw fail('is larger than 16 MiB, the limit for a policy');
  if (bytes.includes(0)) throw fail('is not UTF-8 text (UTF-16, perhaps): save it as UTF-8');
  // YAML counts a lone CR as a line end; the parser does not.
  return new TextDecoder().decode(bytes).replace(/\r\n?/g, '\n');
}

const QUOTE_STAR = 'YAML reads a value that starts with * as an alias, so put it in quotes';

/** What copying from a web page, or typing with a Chinese keyboard, leaves behind. The parser's own messages mislead here. */
const SLIPS: readonly [RegExp, string][] = [
  [/^```/gm, 'this is the fence of a Markdown block: remove the line'],
  [/^ *(- )?(\w+:)?[\u00a0\u3000]/gm, 'has a no-break or full-width space: type a plain one'],
  [/^ *(- )?\w+：/gm, 'has a full-width colon: type ": "'],
];

function syntaxMessage(error: YAMLError, rest: string): string {
  if (error.code === 'MULTIPLE_DOCS') return 'a policy is one YAML document: remove the "---"';
  if (rest.startsWith('*')) return QUOTE_STAR;
  if (/^\$?\{\w+\}/.test(rest)) return 'inside { } or [ ], put "${NAME}" in quotes';
  // The parser quotes the text that it stumbled on, which may be a secret.
  return `not valid YAML: ${error.message.replace(/: .*/s, '')}`;
}

function offsetOf(document: Document, path: Path): number {
  let node: unknown = document.contents;
  let offset = 0;
  for (const step of path) {
    const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && key.value === step) : undefined;
    const next = isSeq(node) && typeof step === 'number' ? node.items[step] : pair?.key;
    if (!isNode(next)) continue;
    offset = next.range?.[0] ?? offset;
    node = pair ? pair.value : next;
  }
  return offset;
}

export function readPolicyFile(file: string): PolicyFile {
  const text = readText(file);
  const lineCounter = new LineCounter();
  const position = (offset: number): { line: number; column: number } => {
    const { line, col } = lineCounter.linePos(offset);
    return { line: Math.max(line, 1), column: Math.max(col, 1) };
  };
  // Every scalar stays text until the schema reads it, so that a token such as 0123 or 1e5 is not taken for a number.
  const document = parseDocument(text, {
    schema: 'failsafe',
    customTags: ['null'],
    merge: true,
    lineCounter,
    prettyErrors: false,
    logLevel: 'error',
  });
  const problems = new Map<number, Problem>();
  const report = (offset: number, message: string): void => {
    const where = position(offset);
    if (!problems.has(where.line)) problems.set(where.line, { file, ...where, key: '', message });
  };
  const failure = (): PolicyError =>
    new PolicyError([...problems].sort(([a], [b]) => a - b).map(([, problem]) => problem));
  for (const [slip, message] of SLIPS) for (const { index } of text.matchAll(slip)) report(index, message);
  if (problems.size > 0) throw failure();
  visit(document, {
    Alias(_, alias) {
      if (!alias.resolve(document)) report(alias.range?.[0] ?? 0, QUOTE_STAR);
    },
  });
  for (const error of [...document.errors, ...document.warnings]) {
    report(error.pos[0], syntaxMessage(error, text.slice(error.pos[0], error.pos[0] + 100)));
  }
  if (problems.size > 0) throw failure();
  try {
    return { data: document.toJS(), locate: (path) => position(offsetOf(document, path)) };
  } catch (error) {
    throw new PolicyError([{ file, key: '', message: `not valid YAML: ${messageOf(error)}` }]);
  }
}
