import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Policy } from '../config/schema.ts';
import { answer } from '../enforce/response.ts';
import { throttled } from '../log.ts';
import type { Logger, Upstream } from '../model.ts';
import { type Cargo, type Exchange, Relay } from './exchange.ts';
import { type OriginConnection, OriginPool } from './origin-pool.ts';
import { hasBody, isWebSocket } from './upgrade.ts';

export type { Exchange };

/** Passes requests to origins and their answers back, streamed both ways. */
export class Forwarder {
  readonly #log: Logger;
  readonly #pools = new Map<string, OriginPool>();
  readonly #open = new Set<OriginConnection>();
  #policy: Policy;

  constructor(policy: Policy, log: Logger) {
    this.#policy = policy;
    this.#log = throttled(log);
  }

  forward(request: IncomingMessage, response: ServerResponse, exchange: Exchange): void {
    this.#relay(request, response, exchange, hasBody(request) ? 'body' : 'none');
  }

  /** `response` comes from upgradeResponse(). Only a WebSocket gets a tunnel; declineUpgrade() serves the rest. */
  upgrade(request: IncomingMessage, response: ServerResponse, exchange: Exchange): void {
    if (hasBody(request)) refuse(response, exchange, 400, 'A request to upgrade cannot have a body.\n');
    else this.#relay(request, response, exchange, isWebSocket(request) ? 'websocket' : 'none');
  }

  /** Requests in flight finish on the connections that they have. */
  update(policy: Policy): void {
    this.#policy = policy;
    for (const pool of this.#pools.values()) pool.retire();
    this.#pools.clear();
  }

  /** Ends every connection to an origin, tunnels too. */
  async close(): Promise<void> {
    this.update(this.#policy);
    await Promise.all(
      [...this.#open].map(({ client, socket }) => {
        const destroyed = client.destroy();
        socket?.destroy();
        return destroyed;
      }),
    );
  }

  #relay(request: IncomingMessage, response: ServerResponse, exchange: Exchange, cargo: Cargo): void {
    if (response.destroyed || request.socket.destroyed) {
      exchange.ended(0, 0);
    } else if (exchange.target[0] !== '/' && exchange.target !== '*') {
      refuse(response, exchange, 400, 'The request target is not a path.\n');
    } else if (cargo === 'body' && request.readableDidRead) {
      this.#log.error(
        {},
        'the request body was read before spidergate could forward it: mount spidergate before any body parser',
      );
      refuse(response, exchange, 500, 'The request body was read before it could be forwarded.\n');
    } else if (cargo === 'body' && !/^chunked$/i.test(request.headers['transfer-encoding'] ?? 'chunked')) {
      refuse(response, exchange, 501, 'The only transfer coding supported is chunked.\n');
    } else if (response.socket) {
      new Relay(request, response, exchange, cargo, this.#poolOf(exchange.upstream), this.#log).start();
    } else {
      // A pipelined request. Until its response has the socket, only the request hears of a client that leaves.
      const proceed = (): void => {
        request.off('close', proceed);
        response.off('socket', proceed);
        this.#relay(request, response, exchange, cargo);
      };
      request.on('close', proceed);
      response.on('socket', proceed);
    }
  }

  #poolOf(upstream: Upstream): OriginPool {
    let pool = this.#pools.get(upstream.text);
    if (!pool) {
      pool = new OriginPool(upstream, this.#policy, this.#open);
      this.#pools.set(upstream.text, pool);
    }
    return pool;
  }
}

function refuse(response: ServerResponse, exchange: Exchange, status: number, text: string): void {
  answer(response, status, text);
  exchange.ended(status, 0);
}
