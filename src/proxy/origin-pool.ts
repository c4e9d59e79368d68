import { createRequire } from 'node:module';
import { isIP, type Socket } from 'node:net';
import type { buildConnector, Client } from 'undici';
import type { Policy } from '../config/schema.ts';
import type { Upstream } from '../model.ts';

// undici's index also loads fetch, WebSocket, mocks and caches, which takes four times as long as the parts used here.
const require = createRequire(import.meta.url);

/** Room for more than one read of 64 KB, so that a stream which keeps up is not stopped and started for each. */
export const ROOMY = { highWaterMark: 96 << 10 };

/** undici fails an answer that starts with 100 Continue, which IIS and others send unasked. It gets this code instead. */
export const DISGUISED_CONTINUE = 199;

type WriteDone = (error?: Error | null) => void;

/** One kept-alive connection to an origin. It carries one request at a time, and reconnects if it has to. */
export class OriginConnection {
  readonly client: Client;
  socket: Socket | undefined;
  /** Whether the present socket has already carried an answer. */
  reused = false;
  idle = false;
  /** Set as a request is written: the next bytes are the start of its answer. */
  awaitsAnswer = false;
  #patient: Socket | undefined;

  constructor(origin: string, options: Client.Options, connect: buildConnector.connector) {
    const UndiciClient: typeof Client = require('undici/lib/dispatcher/client.js');
    this.client = new UndiciClient(origin, {
      ...options,
      connect: (target, done) => {
        this.reused = false;
        this.socket = connect(target, done) as unknown as Socket;
        this.#disguiseContinue(this.socket);
      },
    });
  }

  #disguiseContinue(socket: Socket): void {
    const { push } = socket;
    socket.push = (chunk: Buffer | null) => {
      // The first digit of the status rules out nearly every answer.
      if (this.awaitsAnswer && chunk?.[9] === 0x31 && /^HTTP\/1\.\d 100/.test(chunk.toString('latin1', 0, 12))) {
        chunk.write(String(DISGUISED_CONTINUE), 9, 'latin1');
      }
      this.awaitsAnswer = false;
      return push.call(socket, chunk);
    };
  }

  /**
   * An origin may refuse an upload and hang up. The next write then fails, and Node would close the socket with the
   * refusal unread; so the failure is held back until the socket has been polled again.
   */
  readBeforeFailing(): void {
    const { socket } = this;
    if (!socket || socket === this.#patient) return;
    this.#patient = socket;
    const { _write: write, _writev: writev } = socket;
    const late =
      (done: WriteDone): WriteDone =>
      (error) =>
        error ? setImmediate(() => setImmediate(done, error)) : done();
    socket._write = (chunk, encoding, done) => write.call(socket, chunk, encoding, late(done));
    socket._writev = (chunks, done) => writev?.call(socket, chunks, late(done));
  }
}

/**
 * The connections to one origin: as many as there are requests in flight. undici's own Pool scans all its connections
 * for each request, so that thousands of open streams slow everyone, and it does not tell whether one was reused.
 */
export class OriginPool {
  readonly upstream: Upstream;
  /** The origin's own name. Left to itself, undici asks TLS for the name in the client's Host header. */
  readonly servername: string;
  readonly #options: Client.Options;
  readonly #connect: buildConnector.connector;
  readonly #open: Set<OriginConnection>;
  /** The last to be used is the next to be used, so that spare connections time out. */
  readonly #idle: OriginConnection[] = [];
  #retired = false;

  /** `open` holds every connection that has not ended, so that its owner can cut them all. */
  constructor(upstream: Upstream, { timeouts, limits }: Policy, open: Set<OriginConnection>) {
    const build: typeof buildConnector = require('undici/lib/core/connect.js');
    const connect = build({ timeout: timeouts.connect, socketPath: upstream.socketPath ?? null, ...ROOMY });
    this.upstream = upstream;
    this.servername = new URL(upstream.origin).hostname;
    this.#connect = (target, done) => connect(isIP(target.hostname) ? { ...target, servername: '' } : target, done);
    this.#options = {
      headersTimeout: timeouts.origin,
      bodyTimeout: timeouts.originBody,
      maxHeaderSize: limits.headerBytes,
    };
    this.#open = open;
  }

  take(): OriginConnection {
    const connection = this.#idle.pop() ?? this.fresh();
    connection.idle = false;
    return connection;
  }

  fresh(): OriginConnection {
    const connection = new OriginConnection(this.upstream.origin, this.#options, this.#connect);
    this.#open.add(connection);
    connection.client.on('disconnect', () => {
      if (!connection.idle) return;
      this.#idle.splice(this.#idle.indexOf(connection), 1);
      this.discard(connection);
    });
    return connection;
  }

  /** Takes back a connection whose answer is complete. */
  release(connection: OriginConnection): void {
    if (this.#retired) {
      // Not from inside the parser's callback, where undici still counts the request as running.
      queueMicrotask(() => this.discard(connection));
      return;
    }
    connection.reused = true;
    connection.idle = true;
    this.#idle.push(connection);
  }

  /** Ends a connection, and with it any request that it carries or is about to. */
  discard(connection: OriginConnection): void {
    connection.idle = false;
    this.#open.delete(connection);
    void connection.client.destroy();
    connection.socket?.destroy();
  }

  /** Keeps no connection from now on. Requests in flight go on. */
  retire(): void {
    this.#retired = true;
    for (const connection of this.#idle.splice(0)) this.discard(connection);
  }
}
