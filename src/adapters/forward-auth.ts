import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Policy } from '../config/schema.ts';
import { Passage } from '../enforce/lifecycle.ts';
import type { Refusal } from '../enforce/refusal.ts';
import { answer } from '../enforce/response.ts';
import type { Gate } from '../gate.ts';
import { throttled } from '../log.ts';
import type { Logger, Visit } from '../model.ts';
import type { Client } from '../net/client.ts';
import { NodeVisit } from '../net/node-visit.ts';
import { isPublic } from '../net/ranges.ts';

type AuthProxy = NonNullable<Policy['forwardAuth']>;

/** Where a proxy describes the visitor's request. It passes on the other proxies' headers as the visitor sent them. */
interface Dialect {
  readonly target: string;
  readonly method: string;
  readonly host: string | undefined;
}

const X_FORWARDED: Dialect = { target: 'x-forwarded-uri', method: 'x-forwarded-method', host: 'x-forwarded-host' };
const DIALECTS: Readonly<Record<AuthProxy, Dialect>> = {
  nginx: { target: 'x-original-uri', method: 'x-original-method', host: undefined },
  caddy: X_FORWARDED,
  traefik: X_FORWARDED,
};

/** In characters of up to three bytes. nginx reads an answer's head into one 4 kB buffer. */
const LONGEST_REFUSAL = 1000;

/** The request that the proxy asks about, or undefined if the auth request does not describe one. */
function visitIn(authRequest: NodeVisit, dialect: Dialect): Visit | undefined {
  const target = authRequest.header(dialect.target);
  const method = authRequest.header(dialect.method);
  if (!target || !method) return undefined;
  const host = (dialect.host && authRequest.header(dialect.host)) ?? authRequest.host;
  const { peer, secure, userAgent } = authRequest;
  return { peer, secure, userAgent, method, target, host, relayed: true, header: (name) => authRequest.header(name) };
}

/** Whoever asks is not the visitor. Judged by its address, a real crawler would be called fake. */
export function behindAuthProxy(client: Client): Client {
  if (client.trustedPeer) return client;
  return { address: undefined, trustedPeer: false, hidden: client.hidden ?? 'address-unusable' };
}

/** One line, as UTF-8 bytes. */
function headerValueOf(text: string): string {
  const line = text.slice(0, LONGEST_REFUSAL).replace(/\p{Cc}+/gu, ' ');
  return Buffer.from(line.trim()).toString('latin1');
}

/** The gate never sees the origin's response, so a passage ends with its answer, and a turn holds no slot. */
class AskedPassage extends Passage {
  readonly #authProxy: AuthProxy;
  readonly #response: ServerResponse;
  #watched = false;

  constructor(gate: Gate, visit: Visit, client: Client, authProxy: AuthProxy, response: ServerResponse) {
    super(gate, visit, client);
    this.#authProxy = authProxy;
    this.#response = response;
  }

  protected override pass(): void {
    const { identity, crawler } = this.decision;
    const headers = ['X-Spidergate-Identity', identity];
    // Where the answer lacks a header, copy_headers in older versions of Caddy sends the origin its own placeholder.
    if (crawler !== undefined || this.#authProxy === 'caddy') headers.push('X-Spidergate-Crawler', crawler ?? '');
    answer(this.#response, 200, '', headers);
    this.ended(200, 0);
  }

  /**
   * nginx drops the body and turns 429 and 503 into 500, so its recipe builds the refusal anew from headers.
   * The status stays the true one: where a recipe lacks that step, a 403 would take a real crawler's pages out of the index.
   */
  protected override refuse({ status, text, retryAfter }: Refusal): void {
    const headers = retryAfter === undefined ? [] : ['Retry-After', String(retryAfter)];
    const rebuilt = this.#authProxy === 'nginx';
    if (rebuilt) headers.push('X-Spidergate-Status', String(status), 'X-Spidergate-Refusal', headerValueOf(text));
    answer(this.#response, status, rebuilt ? '' : text, headers);
    this.ended(status, Buffer.byteLength(text));
  }

  protected override watchClient(): void {
    if (!this.#watched) this.#response.once('close', () => this.left());
    this.#watched = true;
  }
}

/** Answers a proxy that asks, before each request, whether it may pass. */
export class ForwardAuth {
  readonly #gate: Gate;
  readonly #authProxy: AuthProxy;
  readonly #log: Logger;

  constructor(gate: Gate, authProxy: AuthProxy) {
    this.#gate = gate;
    this.#authProxy = authProxy;
    this.#log = throttled(gate.log);
  }

  ask(request: IncomingMessage, response: ServerResponse): void {
    const authRequest = new NodeVisit(request);
    const visit = visitIn(authRequest, DIALECTS[this.#authProxy]);
    if (authRequest.fault) {
      this.#gate.noteBadRequest(400, authRequest.fault.cause, authRequest.peer);
      answer(response, 400, authRequest.fault.text);
    } else if (visit) {
      new AskedPassage(this.#gate, visit, this.#clientOf(visit), this.#authProxy, response).begin();
    } else {
      this.#reject(authRequest, response);
    }
  }

  #clientOf(visit: Visit): Client {
    const client = this.#gate.clients.resolve(visit);
    if (!client.trustedPeer && !this.#gate.policy.proxySecret) {
      const message = 'the proxy that asks is not in trustedProxies, so no crawler can be checked: list it there';
      this.#log.error({ peer: client.address && isPublic(client.address) ? undefined : visit.peer }, message);
    }
    return behindAuthProxy(client);
  }

  /** A 500, since the fault is the operator's, and a crawler should come back. */
  #reject({ peer }: NodeVisit, response: ServerResponse): void {
    const authProxy = this.#authProxy;
    const { target, method } = DIALECTS[authProxy];
    const message = `forwardAuth is ${authProxy}, so a authRequest needs the headers ${target} and ${method}: see the recipe in examples/${authProxy}/ and docs/forward-auth.md`;
    this.#log.error({ peer }, message);
    answer(response, 500, `${message}\n`);
  }
}
