import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { setImmediate } from 'node:timers';
import { freeChunk } from './spent-chunks.ts';

/** A body up to this size goes out in one string with its head. */
const SMALL_BODY = 8192;
/** With this much held for one client, the origin must wait. */
const MOST_HELD = 128 << 10;

type ClientSocket = Socket & { encrypted?: true };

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
  #held: Buffer[] = [];
  #written = 0;
  #due = false;
  #ended = false;
  #paused = false;
  #watchesDrain = false;

  /** `resume` is called when the client has caught up after a write returned false. */
  constructor(response: ServerResponse, resume: () => void) {
    this.#response = response;
    this.#resume = resume;
    this.#schedule();
  }

  write(chunk: Buffer): boolean {
    this.bytes += chunk.length;
    this.#held.push(chunk);
    this.#schedule();
    this.#paused = this.bytes - this.#written + this.#response.writableLength >= MOST_HELD;
    return !this.#paused;
  }

  end(): void {
    this.#ended = true;
    this.#schedule();
  }

  #schedule(): void {
    if (!this.#due && due.push(this) === 1) setImmediate(flushDue);
    this.#due = true;
  }

  /** Writes what is held, and the head even if nothing is: an event stream's comes alone. */
  flush(): void {
    const response = this.#response;
    const held = this.#held;
    const small = this.#written === 0 && held.length <= 1 && this.bytes <= SMALL_BODY;
    this.#due = false;
    this.#held = [];
    this.#written = this.bytes;
    if (response.destroyed || response.writableEnded) return;
    const socket: ClientSocket | null = response.socket;
    let ready = true;
    socket?.cork();
    // Not flushHeaders, which sends the head as UTF-8; nor end(text), whose second, empty write takes a slower path.
    if (small) ready = response.write(held[0]?.toString('latin1') ?? '', 'latin1');
    else for (const chunk of held) ready = this.#writeAndFree(chunk);
    // Ending uncorks too, so the last chunk leaves with the rest.
    if (!this.#ended || !response.chunkedEncoding) socket?.uncork();
    if (this.#ended) response.end();
    if (socket?.encrypted) deferNextRequest(socket, response.req);
    if (this.#ended) return;
    if (ready) this.#proceed();
    else if (!this.#watchesDrain) this.#watchDrain();
  }

  #writeAndFree(chunk: Buffer): boolean {
    const response = this.#response;
    const { socket } = response;
    return response.write(chunk, (error) => error || freeChunk(chunk, socket));
  }

  #watchDrain(): void {
    this.#watchesDrain = true;
    this.#response.on('drain', () => this.#proceed());
  }

  #proceed(): void {
    if (!this.#paused || this.#ended) return;
    this.#paused = false;
    this.#resume();
  }
}

/**
 * Node pauses its parser if a request arrives before the last answer has drained. TLS goes on feeding the parser all
 * the same, so a sound upload would get 400. A quick client meets this without pipelining.
 */
function deferNextRequest(socket: Socket, request: IncomingMessage): void {
  if (!socket.writableNeedDrain || !request.complete || socket.isPaused()) return;
  // In Fastify a stream lies before the socket, and may fill it again a tick after it has drained.
  const resumeOnceDrained = (): void => {
    if (socket.writableNeedDrain) socket.once('drain', () => setImmediate(resumeOnceDrained));
    else socket.resume();
  };
  socket.pause();
  resumeOnceDrained();
}

/** Ends an answer so that it cannot pass for a whole one. To an HTTP/1.0 client, only a reset says so. */
export function cut(response: ServerResponse): void {
  const socket: ClientSocket | null = response.socket;
  if (!response.useChunkedEncodingByDefault && socket?.remotePort && !socket.encrypted) socket.resetAndDestroy();
  else response.destroy();
}
