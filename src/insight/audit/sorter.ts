import { closeSync, mkdtempSync, openSync, readSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { messageOf } from '../../log.ts';
import { Heap } from './heap.ts';

/** How much text is held in memory before it goes to disk. */
export const RUN_BYTES = 32 * 1024 * 1024;
const BLOCK_BYTES = 60 * 1024;
/** What a string costs beyond its text. */
const OVERHEAD = 32;

interface Run {
  start: number;
  readonly blockSizes: number[];
}

interface Cursor {
  readonly rest: Iterator<string>;
  line: string;
}

/** The file loses its name at once, so nothing stays behind however the process ends. */
function openNameless(): number {
  const folder = mkdtempSync(join(tmpdir(), 'spidergate-'));
  const file = openSync(join(folder, 'runs'), 'w+', 0o600);
  rmSync(folder, { recursive: true, maxRetries: 2 });
  return file;
}

/** Sorts any number of lines in bounded memory: sorted runs go to a temporary file, compressed, and are merged. */
export class Sorter {
  size = 0;
  readonly #runBytes: number;
  readonly #runs: Run[] = [];
  #lines: string[] = [];
  #held = 0;
  #file: number | undefined;
  #written = 0;

  constructor(runBytes = RUN_BYTES) {
    this.#runBytes = runBytes;
  }

  /** The line has one character per byte, and no line feed. */
  add(line: string): void {
    this.size++;
    this.#lines.push(line);
    this.#held += line.length + OVERHEAD;
    if (this.#held >= this.#runBytes) this.#spill();
  }

  /** Can be read once. */
  *sorted(): Generator<string> {
    if (this.#runs.length === 0) {
      yield* this.#lines.splice(0).sort();
      return;
    }
    this.#spill();
    const cursors = new Heap<Cursor>((a, b) => a.line < b.line);
    for (const run of this.#runs) {
      const rest = this.#read(run);
      const first = rest.next();
      if (!first.done) cursors.push({ rest, line: first.value });
    }
    for (let cursor = cursors.peek(); cursor; cursor = cursors.peek()) {
      yield cursor.line;
      const next = cursor.rest.next();
      cursor.line = next.value;
      if (next.done) cursors.pop();
      else cursors.replaceFirst(cursor);
    }
  }

  close(): void {
    if (this.#file !== undefined) closeSync(this.#file);
    this.#file = undefined;
  }

  #spill(): void {
    const lines = this.#lines.sort();
    const run: Run = { start: this.#written, blockSizes: [] };
    for (let start = 0, end = 0; start < lines.length; start = end) {
      for (let bytes = 0; end < lines.length && bytes < BLOCK_BYTES; end++) bytes += (lines[end] as string).length;
      const block = deflateRawSync(Buffer.from(lines.slice(start, end).join('\n'), 'latin1'), { level: 1 });
      this.#write(block);
      run.blockSizes.push(block.length);
    }
    this.#runs.push(run);
    this.#lines = [];
    this.#held = 0;
  }

  #write(block: Buffer): void {
    try {
      this.#file ??= openNameless();
      writeFileSync(this.#file, block);
      this.#written += block.length;
    } catch (cause) {
      throw new Error(
        `a log this large needs a temporary file; set TMPDIR to a folder with room (${messageOf(cause)})`,
      );
    }
  }

  *#read({ start, blockSizes }: Run): Generator<string> {
    let position = start;
    for (const size of blockSizes) {
      const block = Buffer.allocUnsafe(size);
      position += readSync(this.#file as number, block, 0, size, position);
      yield* inflateRawSync(block, { chunkSize: 65_536 }).toString('latin1').split('\n');
    }
  }
}
