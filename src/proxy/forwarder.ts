import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import type { Policy } from '../config/schema.ts';
import { within } from '../deadline.ts';
import { hasBody, sendOwn } from '../enforce/response.ts';
import { throttled } from '../log.ts';
import type { Logger, OwnResponse } from '../model.ts';
import { textResponse } from '../own-response.ts';
import { type BodyKind, ProxyExchange } from './exchange.ts';
import { Origins } from './origins.ts';
import type { ProxyRequest } from './proxy-request.ts';
import type { ResponseWriter } from './response-writer.ts';
import { isWebSocket } from './upgrade.ts';

/** For a framework that wants forwarded responses to go through its own reply. */
export interface Carrier {
  send(own: OwnResponse): void;
  /** Starts the exchange. */
  carry(exchange: ProxyExchange): void;
}

const NOT_A_PATH = textResponse(400, 'The request target is not a path.\n');
const BODY_ON_UPGRADE = textResponse(400, 'A request to upgrade cannot have a body.\n');
const BODY_WAS_READ = textResponse(500, 'The request body was read before it could be forwarded.\n');
const UNKNOWN_CODING = textResponse(501, 'The only transfer coding supported is chunked.\n');
/** `OPTIONS *` asks about the server itself, and undici cannot send it. */
const SERVER_OPTIONS = textResponse(200, '');

/** Passes requests to origins and their responses back, streamed both ways. */
export class Forwarder {
  readonly #log: Logger;
  readonly #origins: Origins;
  readonly #Writer: new (
    response: ServerResponse,
  ) => ResponseWriter;
  readonly #upgraded = new Set<Socket>();
  #inFlight = 0;
  #whenIdle: (() => void) | undefined;

  constructor(policy: Policy, log: Logger, Writer: new (response: ServerResponse) => ResponseWriter) {
    this.#log = throttled(log);
    this.#origins = new Origins(policy);
    this.#Writer = Writer;
  }

  forward(request: IncomingMessage, response: ServerResponse, proxyRequest: ProxyRequest, carrier?: Carrier): void {
    this.#start(request, response, proxyRequest, hasBody(request) ? 'body' : 'none', carrier);
  }

  /** `response` is on the bare socket of an upgrade. Only a WebSocket gets a tunnel. */
  upgrade(request: IncomingMessage, response: ServerResponse, proxyRequest: ProxyRequest): void {
    const { socket } = request;
    if (hasBody(request)) {
      answer(response, proxyRequest, BODY_ON_UPGRADE, undefined);
      return;
    }
    if (!socket.destroyed) this.#upgraded.add(socket.once('close', () => this.#upgraded.delete(socket)));
    this.#start(request, response, proxyRequest, isWebSocket(request) ? 'websocket' : 'none', undefined);
  }

  update(policy: Policy): void {
    this.#origins.update(policy);
  }

  /** Ends every WebSocket, and waits up to `timeout` milliseconds for the other requests to finish. */
  async drain(timeout: number): Promise<void> {
    for (const socket of this.#upgraded) socket.destroy();
    if (this.#inFlight === 0) return;
    const idle = new Promise<void>((resolve) => {
      this.#whenIdle = resolve;
    });
    await within(timeout, idle, undefined);
  }

  /** Ends every connection to an origin, tunnels too. */
  close(): Promise<void> {
    return this.#origins.close();
  }

  #start(
    request: IncomingMessage,
    response: ServerResponse,
    proxyRequest: ProxyRequest,
    kind: BodyKind,
    carrier: Carrier | undefined,
  ): void {
    const own = this.#ownResponse(request, proxyRequest.target, kind);
    if (response.destroyed || request.socket.destroyed) {
      proxyRequest.ended(0, 0);
    } else if (own) {
      answer(response, proxyRequest, own, carrier);
    } else if (response.socket) {
      const pool = this.#origins.poolFor(request, proxyRequest.upstream, proxyRequest.client);
      const exchange = new ProxyExchange(request, response, proxyRequest, kind, pool, this.#log);
      this.#inFlight++;
      response.on('close', () => {
        exchange.close();
        if (--this.#inFlight === 0) this.#whenIdle?.();
      });
      if (carrier) carrier.carry(exchange);
      else exchange.start(new this.#Writer(response));
    } else {
      // A pipelined request. Until its response has the socket, only the request hears of a client that leaves.
      const proceed = (): void => {
        request.off('close', proceed);
        response.off('socket', proceed);
        this.#start(request, response, proxyRequest, kind, carrier);
      };
      request.on('close', proceed);
      response.on('socket', proceed);
    }
  }

  /** The gate's own response to a request that it does not forward. */
  #ownResponse(request: IncomingMessage, target: string, kind: BodyKind): OwnResponse | undefined {
    if (target[0] !== '/') return target === '*' && request.method === 'OPTIONS' ? SERVER_OPTIONS : NOT_A_PATH;
    if (kind !== 'body') return undefined;
    if (!request.readableDidRead)
      return /^chunked$/i.test(request.headers['transfer-encoding'] ?? 'chunked') ? undefined : UNKNOWN_CODING;
    this.#log.error(
      {},
      'the request body was read before spidergate could forward it: mount spidergate before any body parser',
    );
    return BODY_WAS_READ;
  }
}

function answer(
  response: ServerResponse,
  proxyRequest: ProxyRequest,
  own: OwnResponse,
  carrier: Carrier | undefined,
): void {
  if (carrier) carrier.send(own);
  else sendOwn(response, own);
  proxyRequest.ended(own.status, 0);
}
