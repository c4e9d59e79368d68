import type { ServerResponse } from 'node:http';
import type { Policy } from '../config/schema.ts';
import { OWN_HEADERS } from './response.ts';

/** Often enough that a client's read time-out does not end it; seldom enough to cost next to nothing. */
const LONGEST_PAUSE = 5000;
const FEWEST_PAUSES = 5;

/** Dribbles out refusals. */
export class Tarpit {
  /** Each held response's way to finish at once. */
  readonly #held = new Set<() => void>();
  #closed = false;

  get size(): number {
    return this.#held.size;
  }

  /** False if there is no room, and then nothing has been written. */
  hold(response: ServerResponse, text: string, { duration, max }: Policy['tarpit'], ended: () => void): boolean {
    if (this.#closed || this.#held.size >= max || duration === 0) return false;
    const body = Buffer.from(text);
    const pauses = Math.max(FEWEST_PAUSES, Math.ceil(duration / LONGEST_PAUSE));
    let step = 0;
    let sent = 0;

    const finish = (): void => {
      if (!this.#held.delete(finish)) return;
      clearInterval(timer);
      response.end(body.subarray(sent));
      ended();
    };
    const drip = (): void => {
      if (step++ === pauses) {
        finish();
        return;
      }
      const upTo = Math.floor((body.length * step) / (pauses + 1));
      response.write(body.subarray(sent, upTo));
      sent = upTo;
    };
    const timer = setInterval(drip, duration / pauses).unref();

    this.#held.add(finish);
    response.once('close', finish);
    response.writeHead(403, [...OWN_HEADERS, 'X-Accel-Buffering', 'no', 'Content-Length', String(body.length)]);
    drip();
    return true;
  }

  /** Lets everyone go, and holds no more. */
  close(): void {
    this.#closed = true;
    for (const finish of this.#held) finish();
  }
}
