import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';

export const MAX_LINE_BYTES = 256 * 1024;

/** The input is no text that can be read as a log. The message says what it is. */
export class NotTextError extends Error {}

const GZIP = '\x1f\x8b';
const BOM = '\xef\xbb\xbf';
const SPACE = 32;
const UNPACK = 'Unpack it, or pipe it in:';
const OTHER_FILES: readonly [start: string, advice: string][] = [
  ['\xff\xfe', 'is UTF-16 text. Save it as UTF-8, or pipe it in: iconv -f utf-16 FILE | spidergate audit -'],
  ['\xfe\xff', 'is UTF-16 text. Save it as UTF-8, or pipe it in: iconv -f utf-16 FILE | spidergate audit -'],
  ['PK\x03\x04', `is a zip archive. ${UNPACK} unzip -p FILE | spidergate audit -`],
  ['BZh', `is compressed with bzip2. ${UNPACK} bzcat FILE | spidergate audit -`],
  ['\xfd7zXZ', `is compressed with xz. ${UNPACK} xzcat FILE | spidergate audit -`],
  ['\x28\xb5\x2f\xfd', `is compressed with zstd. ${UNPACK} zstdcat FILE | spidergate audit -`],
];

/** Yields the bytes of `input`, unpacked if they are gzip. */
async function* unpacked(input: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const chunks = input[Symbol.asyncIterator]();
  let head: Buffer = Buffer.alloc(0);
  while (head.length < 5) {
    const next = await chunks.next();
    if (next.done) break;
    head = Buffer.concat([head, next.value]);
  }
  const start = head.toString('latin1', 0, 5);
  const advice = OTHER_FILES.find(([magic]) => start.startsWith(magic))?.[1];
  if (advice) throw new NotTextError(advice);
  async function* whole(): AsyncGenerator<Buffer> {
    yield head;
    yield* { [Symbol.asyncIterator]: () => chunks };
  }
  // A failure reaches the reader through the last stream, so the callback has nothing to do.
  yield* start.startsWith(GZIP)
    ? pipeline(Readable.from(whole()), createGunzip({ chunkSize: 65_536 }), () => {})
    : whole();
}

/** Drops the line end, a byte order mark, and the NULs that log rotation by truncation leaves. */
function trimmed(text: string, from: number, to: number): string {
  let start = from;
  let end = to;
  while (end > start && text.charCodeAt(end - 1) <= SPACE) end--;
  if (text.charCodeAt(start) === 0xef && text.startsWith(BOM, start)) start += BOM.length;
  while (start < end && text.charCodeAt(start) <= SPACE) start++;
  return text.slice(start, end);
}

/**
 * Calls `onLine` for each line, with one character per byte. Of a line that is too long it passes only the start,
 * which is still longer than MAX_LINE_BYTES.
 */
export async function eachLine(input: AsyncIterable<Buffer>, onLine: (line: string) => void): Promise<void> {
  let rest = '';
  const flush = (): void => {
    onLine(rest.length > MAX_LINE_BYTES ? rest : trimmed(rest, 0, rest.length));
    rest = '';
  };
  const keep = (text: string): void => {
    if (rest.length <= MAX_LINE_BYTES) rest += rest === '' ? text.replace(/^\0+/, '') : text;
  };
  try {
    for await (const chunk of unpacked(input)) {
      const text = chunk.toString('latin1');
      let start = 0;
      for (let end = text.indexOf('\n'); end >= 0; end = text.indexOf('\n', start)) {
        if (start === 0) {
          keep(text.slice(0, end));
          flush();
        } else {
          onLine(trimmed(text, start, end));
        }
        start = end + 1;
      }
      keep(text.slice(start));
    }
  } finally {
    if (rest !== '') flush();
  }
}
