import TinyQueue from 'tinyqueue';
import { SpillFile } from './spill-file.ts';

/** How much is held in memory before it goes to disk. */
export const RUN_BYTES = 32 * 1024 * 1024;
const BLOCK_BYTES = 32 * 1024;
/** A record starts with its time (8 bytes), its tag (4) and its text's length (4). */
const HEAD = 16;

export interface Line {
  readonly time: number;
  readonly tag: number;
  /** One character per byte. */
  readonly text: string;
}

interface Cursor {
  readonly next: () => Line | undefined;
  readonly line: Line;
}

const inOrder = ({ line: a }: Cursor, { line: b }: Cursor): number =>
  a.time - b.time || (a.text < b.text ? -1 : Number(a.text > b.text));

/** Records that lie one after another. They are kept as bytes, where the garbage collector need not move them. */
class Records {
  readonly bytes: Buffer;
  readonly #view: DataView;

  constructor(bytes: Buffer) {
    this.bytes = bytes;
    this.#view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  end(at: number): number {
    return at + HEAD + this.#view.getUint32(at + 12);
  }

  read(at: number): Line {
    const text = this.bytes.toString('latin1', at + HEAD, this.end(at));
    return { time: this.#view.getFloat64(at), tag: this.#view.getUint32(at + 8), text };
  }

  writeHead(at: number, time: number, tag: number, length: number): void {
    this.#view.setFloat64(at, time);
    this.#view.setUint32(at + 8, tag);
    this.#view.setUint32(at + 12, length);
  }

  readonly compare = (a: number, b: number): number => {
    const view = this.#view;
    const sooner = view.getFloat64(a) - view.getFloat64(b);
    if (sooner !== 0) return sooner < 0 ? -1 : 1;
    const lengthOfA = view.getUint32(a + 12);
    const lengthOfB = view.getUint32(b + 12);
    const end = HEAD + Math.min(lengthOfA, lengthOfB);
    let at = HEAD;
    while (at + 4 <= end && view.getInt32(a + at) === view.getInt32(b + at)) at += 4;
    while (at < end && view.getUint8(a + at) === view.getUint8(b + at)) at++;
    return at < end ? view.getUint8(a + at) - view.getUint8(b + at) : lengthOfA - lengthOfB;
  };
}

/** Sorts any number of lines, by time and then by text, in bounded memory: full runs go to disk, and are merged. */
export class Sorter {
  size = 0;
  readonly #held: Records;
  readonly #spillFile = new SpillFile();
  readonly #runs: Iterator<Buffer>[] = [];
  #starts: number[] = [];
  #used = 0;

  /** `runBytes` must be more than the longest line. Memory is taken only as it is filled. */
  constructor(runBytes = RUN_BYTES) {
    this.#held = new Records(Buffer.allocUnsafeSlow(runBytes));
  }

  add(time: number, tag: number, text: string): void {
    const { length } = text;
    if (this.#used + HEAD + length > this.#held.bytes.length) this.#spill();
    this.#held.writeHead(this.#used, time, tag, length);
    this.#held.bytes.write(text, this.#used + HEAD, length, 'latin1');
    this.#starts.push(this.#used);
    this.#used += HEAD + length;
    this.size++;
  }

  /** Returns the function that gives the next line, and undefined after the last. */
  sorted(): () => Line | undefined {
    const starts = this.#starts.sort(this.#held.compare);
    let index = 0;
    const nextHeld = (): Line | undefined =>
      index < starts.length ? this.#held.read(starts[index++] as number) : undefined;
    return this.#runs.length === 0 ? nextHeld : merged([...this.#runs.map(readerOf), nextHeld]);
  }

  close(): void {
    this.#spillFile.close();
  }

  #spill(): void {
    this.#runs.push(this.#spillFile.store(this.#blocks()));
    this.#starts = [];
    this.#used = 0;
  }

  *#blocks(): Generator<Buffer> {
    const held = this.#held;
    let block = Buffer.allocUnsafe(2 * BLOCK_BYTES);
    let used = 0;
    for (const start of this.#starts.sort(held.compare)) {
      const end = held.end(start);
      if (used + end - start > block.length) block = Buffer.concat([block], used + end - start);
      used += held.bytes.copy(block, used, start, end);
      if (used < BLOCK_BYTES) continue;
      yield block.subarray(0, used);
      used = 0;
    }
    if (used > 0) yield block.subarray(0, used);
  }
}

function readerOf(blocks: Iterator<Buffer>): () => Line | undefined {
  let records = new Records(Buffer.alloc(0));
  let at = 0;
  return () => {
    if (at === records.bytes.length) {
      const block = blocks.next();
      if (block.done) return undefined;
      records = new Records(block.value);
      at = 0;
    }
    const line = records.read(at);
    at = records.end(at);
    return line;
  };
}

function merged(readers: (() => Line | undefined)[]): () => Line | undefined {
  const cursors = new TinyQueue<Cursor>([], inOrder);
  for (const next of readers) {
    const line = next();
    if (line) cursors.push({ next, line });
  }
  return () => {
    const cursor = cursors.pop();
    if (!cursor) return undefined;
    const following = cursor.next();
    if (following) cursors.push({ next: cursor.next, line: following });
    return cursor.line;
  };
}
