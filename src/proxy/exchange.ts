import diagnostics from 'node:diagnostics_channel';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { performance } from 'node:perf_hooks';
import { type Duplex, PassThrough } from 'node:stream';
import type { Dispatcher } from 'undici';
import { answer } from '../enforce/response.ts';
import type { Logger, Upstream } from '../model.ts';
import { cut, Delivery } from './body-writer.ts';
import { headText } from './header-names.ts';
import { DISGUISED_CONTINUE, type OriginConnection, type OriginPool, ROOMY } from './origin-pool.ts';
import { ResponseHead, reasonPhrase } from './response-headers.ts';
import { freeChunk } from './spent-chunks.ts';
import { tunnel } from './upgrade.ts';

export interface Exchange {
  readonly upstream: Upstream;
  readonly target: string;
  readonly headers: string[];
  /** The answer comes from a rule's own upstream, so no shared cache may keep it. */
  readonly private: boolean;
  /** The origin's head came, or the gate made a 502 or 504. */
  answered(status: number, milliseconds: number): void;
  /** Called exactly once, however it ends. The status is 0 if the client left before any answer. */
  ended(status: number, bytes: number): void;
}

export type Cargo = 'none' | 'body' | 'websocket';

const IDEMPOTENT = new Set(['GET', 'HEAD', 'OPTIONS', 'TRACE', 'PUT', 'DELETE']);
const CLOSED = new Set(['UND_ERR_SOCKET', 'ECONNRESET', 'EPIPE']);
const TIMED_OUT = new Set(['UND_ERR_CONNECT_TIMEOUT', 'UND_ERR_HEADERS_TIMEOUT', 'ETIMEDOUT']);

function ignore(): void {}

/**
 * One request on its way to the origin, and the answer on its way back. It has undici's raw callbacks, since the newer
 * ones build a header object, in lower case, for every answer.
 */
export class Relay implements Dispatcher.DispatchHandler {
  readonly #request: IncomingMessage;
  readonly #response: ServerResponse;
  readonly #exchange: Exchange;
  readonly #pool: OriginPool;
  readonly #log: Logger;
  readonly #cargo: Cargo;
  readonly #start = performance.now();
  /** Undefined once the origin's part is over, whereupon undici's callbacks are ignored. */
  #connection: OriginConnection | undefined;
  #upload: PassThrough | undefined;
  #heard = false;
  #status = 0;
  #delivery: Delivery | undefined;
  #endsWithConnection = false;

  constructor(
    request: IncomingMessage,
    response: ServerResponse,
    exchange: Exchange,
    cargo: Cargo,
    pool: OriginPool,
    log: Logger,
  ) {
    this.#request = request;
    this.#response = response;
    this.#exchange = exchange;
    this.#cargo = cargo;
    this.#pool = pool;
    this.#log = log;
  }

  start(): void {
    this.#response.on('close', this.#onClose.bind(this));
    // undici destroys the body of a request that ends early. The client's own stream must live to be read to its end.
    if (this.#cargo === 'body') this.#upload = this.#request.pipe(new PassThrough(ROOMY)).on('error', ignore);
    this.#send(this.#pool.take());
  }

  #send(connection: OriginConnection): void {
    this.#connection = connection;
    const options = {
      method: this.#request.method as string,
      path: this.#exchange.target,
      headers: this.#exchange.headers,
      body: this.#upload ?? null,
      upgrade: this.#cargo === 'websocket' ? 'websocket' : null,
      servername: this.#pool.servername,
      blocking: false,
    };
    if (options.path === '*') dispatchAsterisk(connection.client, options, this);
    else connection.client.dispatch(options, this);
  }

  onConnect(): void {
    const connection = this.#connection;
    if (!connection) return;
    connection.awaitsAnswer = true;
    if (this.#upload) connection.readBeforeFailing();
  }

  /** undici's types say that this gets two numbers. It gets the chunk. */
  onBodySent(chunk: unknown): void {
    if (this.#connection?.socket?.writableLength === 0) freeChunk(chunk as Buffer, this.#request.socket);
  }

  onResponseStarted(): void {
    this.#heard = true;
  }

  /** What this throws, undici hands to onError. */
  onHeaders(status: number, raw: Buffer[], resume: () => void, statusText: string): boolean {
    if (!this.#connection || status === DISGUISED_CONTINUE) return true;
    const response = this.#response;
    const head = new ResponseHead(raw);
    const reason = reasonPhrase(statusText);
    if (status < 102) throw new Error(`the origin answered with status ${status}`);
    if (status < 200) {
      const { socket } = response;
      if (this.#request.httpVersion === '1.1' && socket?.writable && !socket.writableNeedDrain) {
        socket.write(headText(`HTTP/1.1 ${status} ${reason}`, head.headers), 'latin1');
      }
      return true;
    }
    if (head.coding !== undefined && !/^(chunked|identity)\s*$/i.test(head.coding)) {
      throw new Error('the origin used a transfer coding other than chunked');
    }
    if (this.#exchange.private) head.makePrivate();
    const hasBody = status !== 204 && status !== 304 && this.#request.method !== 'HEAD';
    head.writeTo(response, status, reason, hasBody);
    this.#endsWithConnection = head.length === undefined && head.coding === undefined;
    this.#answered(status);
    if (hasBody) this.#delivery = new Delivery(response, resume);
    // Not left to onComplete: undici fails a 304 that states the length of the body it stands for.
    else response.end();
    return true;
  }

  onData(chunk: Buffer): boolean {
    return this.#connection && this.#delivery ? this.#delivery.write(chunk) : true;
  }

  onComplete(trailers: string[] | Buffer[] | null): void {
    const connection = this.#connection;
    if (!connection) return;
    // undici takes a reset for the end of such a body.
    if (this.#endsWithConnection && connection.socket?.errored) throw connection.socket.errored;
    const response = this.#response;
    if (trailers?.length) response.addTrailers(pairs(new ResponseHead(trailers as Buffer[]).headers));
    this.#delivery?.end();
    this.#connection = undefined;
    this.#pool.release(connection);
    this.#dropUpload();
  }

  onUpgrade(status: number, raw: Buffer[] | string[] | null, origin: Duplex): void {
    origin.on('error', ignore);
    const client = this.#response.socket;
    if (!this.#connection || !client) return;
    const head = new ResponseHead(raw as Buffer[]);
    if (head.upgrade?.trim().toLowerCase() !== 'websocket') throw new Error('the origin switched to another protocol');
    const headers = ['Upgrade', head.upgrade, 'Connection', 'Upgrade', ...head.headers];
    client.write(headText('HTTP/1.1 101 Switching Protocols', headers), 'latin1');
    this.#answered(status);
    tunnel(client, origin);
  }

  onError(error: NodeJS.ErrnoException): void {
    const connection = this.#connection;
    if (!connection) return;
    this.#leaveOrigin();
    const response = this.#response;
    if (response.writableEnded || response.destroyed) return;
    const code = error.code ?? '';
    const repeatable = this.#cargo !== 'body' && IDEMPOTENT.has(this.#request.method as string);
    // A fresh connection is never a reused one, so there is one retry at most.
    if (repeatable && connection.reused && !this.#heard && CLOSED.has(code)) {
      this.#send(this.#pool.fresh());
      return;
    }
    const fields = { upstream: this.#pool.upstream.text, code: error.code, error: error.message };
    if (response.headersSent) {
      this.#log.warn(fields, 'the origin broke off its answer');
      this.#delivery?.flush();
      cut(response);
    } else if (TIMED_OUT.has(code)) {
      this.#log.error(fields, 'the origin did not answer in time');
      this.#answerInstead(504, 'The site took too long to answer.\n');
    } else {
      this.#log.error(fields, 'the origin gave no usable answer');
      this.#answerInstead(502, 'The site is not answering.\n');
    }
  }

  #answerInstead(status: number, text: string): void {
    this.#response.sendDate = true;
    answer(this.#response, status, text);
    this.#answered(status);
  }

  #answered(status: number): void {
    this.#status = status;
    this.#exchange.answered(status, performance.now() - this.#start);
  }

  #onClose(): void {
    this.#leaveOrigin();
    const response = this.#response;
    // A host app's own time-out may have answered in the origin's place.
    this.#exchange.ended(this.#status || (response.headersSent ? response.statusCode : 0), this.#delivery?.bytes ?? 0);
  }

  #leaveOrigin(): void {
    const connection = this.#connection;
    if (!connection) return;
    this.#connection = undefined;
    this.#pool.discard(connection);
    this.#dropUpload();
  }

  /** Reads off what the origin did not want, since many clients look at the answer only after they have sent it all. */
  #dropUpload(): void {
    if (this.#upload) this.#request.unpipe(this.#upload).resume();
  }
}

function pairs(headers: readonly string[]): [string, string][] {
  return headers.flatMap((name, i) => (i % 2 === 0 ? [[name, headers[i + 1]] as [string, string]] : []));
}

/** undici refuses the target of `OPTIONS *`, so it is put in once the request has passed undici's checks. */
function dispatchAsterisk(client: Dispatcher, options: Dispatcher.DispatchOptions, relay: Relay): void {
  const restore = (message: unknown): void => {
    diagnostics.unsubscribe('undici:request:create', restore);
    (message as { request: { path: string } }).request.path = '*';
  };
  diagnostics.subscribe('undici:request:create', restore);
  client.dispatch({ ...options, path: '/' }, relay);
  diagnostics.unsubscribe('undici:request:create', restore);
}
