import type { ServerResponse } from 'node:http';
import type { Policy } from '../config/schema.ts';
import type { NodePassage } from '../enforce/enforcer.ts';
import { answer } from '../enforce/response.ts';
import type { Logger, Upstream } from '../model.ts';
import { siteFinder } from '../net/hosts.ts';
import { type Exchange, Forwarder } from './forwarder.ts';
import { originHeaders } from './request-headers.ts';

class PassageExchange implements Exchange {
  readonly upstream: Upstream;
  readonly target: string;
  readonly headers: string[];
  readonly private: boolean;
  readonly #passage: NodePassage;

  constructor(passage: NodePassage, upstream: Upstream) {
    const { request, visit, client, decision, gate } = passage;
    this.upstream = upstream;
    this.target = visit.target;
    this.headers = originHeaders(request.rawHeaders, visit, client, decision, gate.policy);
    this.private = decision.upstream !== undefined;
    this.#passage = passage;
  }

  answered(status: number, milliseconds: number): void {
    this.#passage.answered(status, milliseconds);
  }

  ended(status: number, bytes: number): void {
    this.#passage.ended(status, bytes);
  }
}

/** Sends what the gate lets through to its origin: the rule's own, the host's, or the site's. */
export class ReverseProxy {
  readonly #forwarder: Forwarder;
  #siteOf: (authority: string) => Upstream | undefined;

  constructor(policy: Policy, log: Logger) {
    this.#forwarder = new Forwarder(policy, log);
    this.#siteOf = siteFinder(policy.hosts, policy.upstream);
  }

  upstreamOf({ decision, visit }: NodePassage): Upstream | undefined {
    return decision.upstream ?? this.#siteOf(visit.host);
  }

  readonly forward = (passage: NodePassage, response: ServerResponse = passage.response): void => {
    const exchange = this.#exchange(passage);
    if (exchange) this.#forwarder.forward(passage.request, response, exchange);
  };

  readonly upgrade = (passage: NodePassage): void => {
    const exchange = this.#exchange(passage);
    if (exchange) this.#forwarder.upgrade(passage.request, passage.response, exchange);
  };

  update(policy: Policy): void {
    this.#forwarder.update(policy);
    this.#siteOf = siteFinder(policy.hosts, policy.upstream);
  }

  close(): Promise<void> {
    return this.#forwarder.close();
  }

  #exchange(passage: NodePassage): Exchange | undefined {
    const upstream = this.upstreamOf(passage);
    if (upstream) return new PassageExchange(passage, upstream);
    answer(passage.response, 421, 'No site is served here under that host name.\n');
    passage.ended(421, 0);
    return undefined;
  }
}
