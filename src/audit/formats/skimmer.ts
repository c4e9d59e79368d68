import { readLogTime } from './times.ts';

const LINE_FEED = 10;
const SPACE = 32;
const QUOTE = 34;
const DASH = 45;
const DOT = 46;
const ZERO = 48;
const COLON = 58;
const BACKSLASH = 92;
const word = (text: string): number => Buffer.from(text, 'latin1').readInt32LE();
const NO_USER = word(' - -');
const STAMP_START = word(' - [');
const EMPTY_FIELD = word(' "-"');
const STAMP_LENGTH = '17/May/2015:10:05:03 +0000] "'.length;
/** The words of a time stamp that stay the same for an hour: all but the minutes and seconds. */
const HOUR_WORDS = [0, 4, 8, 11, 20, 24, 25];

/** The skimmer may look this far past a line's end, so its bytes must go on that far. */
export const MARGIN = 64;
const SLOTS = 2 ** 13;
const SLOT_BYTES = 256;

/** Takes the top bit of each byte that is a quote, a backslash or a line feed. Only the lowest is sure to be right. */
function specialsIn(four: number): number {
  const quote = four ^ 0x22222222;
  const backslash = four ^ 0x5c5c5c5c;
  const feed = four ^ 0x0a0a0a0a;
  const ones = 0x01010101;
  return (((quote - ones) & ~quote) | ((backslash - ones) & ~backslash) | ((feed - ones) & ~feed)) & 0x80808080;
}

/** The next quote, backslash or line feed. There must be one. */
function nextSpecial(view: DataView, from: number): number {
  for (let at = from; ; at += 4) {
    const found = specialsIn(view.getInt32(at, true));
    if (found !== 0) return at + ((31 - Math.clz32(found & -found)) >> 3);
  }
}

function digitAt(view: DataView, at: number): number {
  const digit = view.getUint8(at) - ZERO;
  return digit <= 9 ? digit : -1;
}

/**
 * Most lines are in the plainest combined format, and of most only the time, the size and the kind of visitor count.
 * This reads those from the bytes, four at a time, and makes no strings. It declines any other line, which readCombined
 * then gets: the two must agree on every line that this one accepts.
 */
export class Skimmer<Kind> {
  address = 0;
  time = 0;
  bytes = 0;
  /** What `classify` made of the User-Agent. */
  kind: Kind | undefined = undefined;
  /** Where the line's text ends, if no forwarded address can follow the User-Agent; otherwise -1. */
  plainEnd = -1;
  readonly #classify: (userAgent: string) => Kind | undefined;
  readonly #hourWords = new Int32Array(HOUR_WORDS.length);
  #hour = Number.NaN;
  /** User-Agents that were seen before, each in the slot of its hash: the length, then the text. */
  readonly #agents = new DataView(new ArrayBuffer(SLOTS * SLOT_BYTES));
  readonly #kinds = new Array<Kind | undefined>(SLOTS).fill(undefined);

  constructor(classify: (userAgent: string) => Kind | undefined) {
    this.#classify = classify;
  }

  /** Reads the line at `start`, which ends in a line feed. Returns where the next one starts, or -1 to decline. */
  skim(view: DataView, start: number): number {
    const front = this.#readAddress(view, start);
    if (front < 0 || view.getInt32(front, true) !== NO_USER || view.getInt32(front + 2, true) !== STAMP_START)
      return -1;
    if (!this.#readTime(view, front + 6)) return -1;

    let at = nextSpecial(view, front + 6 + STAMP_LENGTH);
    if (view.getUint8(at) !== QUOTE || view.getUint8(at + 1) !== SPACE || view.getUint8(at + 5) !== SPACE) return -1;
    if ((digitAt(view, at + 2) | digitAt(view, at + 3) | digitAt(view, at + 4)) < 0) return -1;
    at = this.#readBytes(view, at + 6);
    if (view.getUint8(at) !== SPACE || view.getUint8(at + 1) !== QUOTE) return -1;
    at = nextSpecial(view, at + 2);
    if (view.getUint8(at) !== QUOTE || view.getUint8(at + 1) !== SPACE || view.getUint8(at + 2) !== QUOTE) return -1;

    const agentEnd = nextSpecial(view, at + 3);
    if (view.getUint8(agentEnd) !== QUOTE) return -1;
    this.kind = this.#kindOf(view, at + 3, agentEnd);
    const textEnd = agentEnd + (view.getInt32(agentEnd + 1, true) === EMPTY_FIELD ? 5 : 1);
    this.plainEnd = view.getUint8(textEnd) === LINE_FEED ? textEnd : -1;
    if (this.plainEnd >= 0) return textEnd + 1;
    for (let end = agentEnd, quoted = false; ; quoted = !quoted) {
      end = nextSpecial(view, end + 1);
      if (view.getUint8(end) === LINE_FEED) return quoted ? -1 : end + 1;
      if (view.getUint8(end) === BACKSLASH) return -1;
    }
  }

  /** Returns where a well-formed IPv4 address ends, or -1. */
  #readAddress(view: DataView, from: number): number {
    let address = 0;
    for (let at = from, octets = 1; ; octets++, at++) {
      const start = at;
      let value = 0;
      for (let digit = digitAt(view, at); digit >= 0 && at < start + 3; digit = digitAt(view, ++at)) {
        value = value * 10 + digit;
      }
      if (at === start || value > 255 || (at > start + 1 && view.getUint8(start) === ZERO)) return -1;
      address = (address << 8) | value;
      if (octets === 4) {
        this.address = address >>> 0;
        return at;
      }
      if (view.getUint8(at) !== DOT) return -1;
    }
  }

  #readBytes(view: DataView, from: number): number {
    let at = from;
    let bytes = 0;
    for (let digit = digitAt(view, at); digit >= 0 && at < from + 15; digit = digitAt(view, ++at)) {
      bytes = bytes * 10 + digit;
    }
    this.bytes = bytes;
    return view.getUint8(from) === DASH ? from + 1 : at;
  }

  #readTime(view: DataView, stamp: number): boolean {
    for (let index = 0; index < HOUR_WORDS.length; index++) {
      if (view.getInt32(stamp + (HOUR_WORDS[index] as number)) !== this.#hourWords[index]) this.#readHour(view, stamp);
    }
    const tensOfMinutes = digitAt(view, stamp + 15);
    const minutes = digitAt(view, stamp + 16);
    const tensOfSeconds = digitAt(view, stamp + 18);
    const seconds = digitAt(view, stamp + 19);
    this.time = this.#hour + (tensOfMinutes * 600 + minutes * 60 + tensOfSeconds * 10 + seconds) * 1000;
    return (
      this.time >= 0 && (tensOfMinutes | minutes | tensOfSeconds | seconds) >= 0 && view.getUint8(stamp + 17) === COLON
    );
  }

  #readHour(view: DataView, stamp: number): void {
    const [, hour, zone] =
      /^(\d\d\/\w{3}\/20\d\d:\d\d):.{5}( [+-]\d{4})\] "$/.exec(textOf(view, stamp, stamp + STAMP_LENGTH)) ?? [];
    const text = `${hour}:00:00${zone}`;
    this.#hour = hour ? readLogTime(text, 0, text.length) : Number.NaN;
    for (const [index, at] of HOUR_WORDS.entries()) this.#hourWords[index] = view.getInt32(stamp + at);
  }

  /** Works on whole words that end where the text ends, so the first may hold up to three bytes from before it. */
  #kindOf(view: DataView, start: number, end: number): Kind | undefined {
    const length = end - start;
    if (length > SLOT_BYTES - 8) return this.#classify(textOf(view, start, end));
    const first = end - ((length + 3) & ~3);
    let hash = length;
    for (let at = first; at < end; at += 4)
      hash = Math.imul(hash ^ (hash >>> 15) ^ view.getInt32(at, true), 0x2c1b3c6d);
    const agents = this.#agents;
    const index = (hash >>> 16) % SLOTS;
    const slot = index * SLOT_BYTES;
    const shift = slot + 4 - first;
    let at = first;
    while (at < end && view.getInt32(at, true) === agents.getInt32(at + shift, true)) at += 4;
    if (at < end || agents.getUint16(slot) !== length + 1) {
      agents.setUint16(slot, length + 1);
      this.#kinds[index] = this.#classify(textOf(view, start, end));
      for (; at < end; at += 4) agents.setInt32(at + shift, view.getInt32(at, true), true);
    }
    return this.#kinds[index];
  }
}

function textOf(view: DataView, start: number, end: number): string {
  return Buffer.from(view.buffer, view.byteOffset + start, end - start).toString('latin1');
}
