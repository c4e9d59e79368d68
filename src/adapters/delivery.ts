import type { ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { setImmediate } from 'node:timers';

/** A body up to this size goes out in one string with its head. */
const SMALL_BODY = 8192;

let due: Delivery[] = [];

/** Answers leave in a burst at the end of the loop's turn. Spread over it, each would have to wake its reader anew. */
function flushDue(): void {
  const deliveries = due;
  due = [];
  for (const delivery of deliveries) delivery.flush();
}

/** The body of an answer on its way to the client, once its head has been handed to Node. */
export class Delivery {
  bytes = 0;
  readonly #response: ServerResponse;
  readonly #resume: () => void;
  /** The start of the body, one character per byte; undefined once the head has been written. */
  #held: string | undefined = '';
  #ended = false;
  #watchesDrain = false;

  /** `resume` is called when the client has caught up after a write returned false. */
  constructor(response: ServerResponse, resume: () => void) {
    this.#response = response;
    this.#resume = resume;
    if (due.push(this) === 1) setImmediate(flushDue);
  }

  write(chunk: Buffer): boolean {
    const response = this.#response;
    this.bytes += chunk.length;
    if (this.#held !== undefined) {
      if (this.bytes <= SMALL_BODY) {
        this.#held += chunk.toString('latin1');
        return true;
      }
      if (this.#held) response.write(this.#held, 'latin1');
      this.#held = undefined;
    }
    if (response.write(chunk)) return true;
    if (!this.#watchesDrain) response.on('drain', () => this.#ended || this.#resume());
    this.#watchesDrain = true;
    return false;
  }

  end(): void {
    this.#ended = true;
    if (this.#held === undefined) this.#response.end();
  }

  /** Writes the head and what is held. The head of an event stream goes too: flushHeaders would send it as UTF-8. */
  flush(): void {
    const response = this.#response;
    const held = this.#held;
    this.#held = undefined;
    if (held === undefined || response.destroyed || response.writableEnded) return;
    if (this.#ended && response.chunkedEncoding) {
      response.end(held, 'latin1');
      return;
    }
    // One plain write. end(held) would add an empty second one, and take Node's slower path for several.
    const { socket } = response;
    socket?.cork();
    response.write(held, 'latin1');
    socket?.uncork();
    if (this.#ended) response.end();
  }
}

/** Ends an answer so that it cannot pass for a whole one. To an HTTP/1.0 client, only a reset says so. */
export function cut(response: ServerResponse): void {
  const socket: (Socket & { encrypted?: true }) | null = response.socket;
  if (!response.useChunkedEncodingByDefault && socket?.remotePort && !socket.encrypted) socket.resetAndDestroy();
  else response.destroy();
}
