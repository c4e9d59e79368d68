import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { PassThrough } from 'node:stream';

export interface Head {
  readonly status: number;
  readonly reason: string | undefined;
  /** By lower-case name. */
  readonly headers: Record<string, string | string[]>;
}

/**
 * Takes the place of Node's response where the answer must go on as a head and a stream: to Fastify's reply, or into a
 * Fetch Response. It has the part of ServerResponse that the forwarder and the tarpit use.
 */
export class ResponseStream extends PassThrough {
  headersSent = false;
  readonly #headers: Head['headers'] = Object.create(null);
  readonly #onHead: (head: Head) => void;
  readonly #real: ServerResponse | undefined;

  /** `real` gets what no stream can carry: interim answers and trailers. */
  constructor(onHead: (head: Head) => void, real?: ServerResponse) {
    super();
    this.#onHead = onHead;
    this.#real = real;
    if (real && !real.socket) real.once('socket', () => this.emit('socket'));
  }

  get asResponse(): ServerResponse {
    return this as unknown as ServerResponse;
  }

  get socket(): Socket | null {
    return this.#real?.socket ?? null;
  }

  get req(): IncomingMessage | undefined {
    return this.#real?.req;
  }

  get useChunkedEncodingByDefault(): boolean {
    return this.#real?.useChunkedEncodingByDefault ?? false;
  }

  setHeader(name: string, value: string): void {
    this.#headers[name.toLowerCase()] = value;
  }

  appendHeader(name: string, value: string): void {
    const key = name.toLowerCase();
    const earlier = this.#headers[key];
    if (Array.isArray(earlier)) earlier.push(value);
    else this.#headers[key] = earlier === undefined ? value : [earlier, value];
  }

  addTrailers(trailers: [string, string][]): void {
    this.#real?.addTrailers(trailers);
  }

  writeHead(status: number, ...rest: (string | string[])[]): void {
    const list = rest.find((each) => typeof each !== 'string') ?? [];
    for (let i = 0; i < list.length; i += 2) this.appendHeader(list[i] as string, list[i + 1] as string);
    this.headersSent = true;
    this.#onHead({ status, reason: rest.find((each) => typeof each === 'string'), headers: this.#headers });
  }
}
