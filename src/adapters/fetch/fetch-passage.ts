import { performance } from 'node:perf_hooks';
import { Readable } from 'node:stream';
import type { Door } from '../../enforce/enforcer.ts';
import { Passage } from '../../enforce/lifecycle.ts';
import type { Refusal } from '../../enforce/refusal.ts';
import { answer } from '../../enforce/response.ts';
import type { Verdict } from '../../model.ts';
import { isVerdictHeader } from '../../proxy/request-headers.ts';
import { ResponseStream } from '../app/response-stream.ts';
import { verdictOf } from '../app/verdict.ts';
import { visitOf } from './visit.ts';

export type Handler = (request: Request, verdict: Verdict) => Response | Promise<Response>;

/** nginx's status for a client that has gone. Nobody reads this answer. */
const CLIENT_LEFT = 499;

function withVerdict(request: Request, { identity, crawler }: Verdict): Request {
  const headers = new Headers([...request.headers].filter(([name]) => !isVerdictHeader(name)));
  headers.set('x-spidergate-identity', identity);
  if (crawler !== undefined) headers.set('x-spidergate-crawler', crawler);
  // From its parts, since some servers' requests only look like a Request.
  const { url, method, body, signal } = request;
  return new Request(url, { method, headers, body, signal, duplex: 'half' });
}

/** A request's way through the gate in a server that speaks Request and Response. */
export class FetchPassage extends Passage {
  readonly #door: Door;
  readonly #request: Request;
  /** Takes the gate's own answer, or nothing for a request that may pass. */
  #settle: (refusal?: Response) => void = () => {};
  #bytes = 0;

  constructor(door: Door, request: Request, ip: string | undefined) {
    super(door.gate, visitOf({ ip, url: request.url, method: request.method, headers: request.headers }));
    this.#door = door;
    this.#request = request;
  }

  async respond(handler: Handler): Promise<Response> {
    const refusal = await new Promise<Response | undefined>((resolve) => {
      this.#settle = resolve;
      this.begin();
    });
    if (refusal) return refusal;
    let status = 0;
    if (this.awaitsEnd) {
      this.#onAbort(() => this.ended(status, this.#bytes));
      if (this.#request.signal.aborted) return new Response(null, { status: CLIENT_LEFT });
    }
    const start = performance.now();
    try {
      const response = await handler(withVerdict(this.#request, this.decision), verdictOf(this.decision));
      status = response.status;
      this.answered(status, performance.now() - start);
      return this.awaitsEnd ? this.#followed(response) : response;
    } catch (error) {
      this.answered(500, performance.now() - start);
      this.ended(500, 0);
      throw error;
    }
  }

  protected override pass(): void {
    this.#settle();
  }

  protected override refuse({ status, text, retryAfter }: Refusal, tarpit: boolean): void {
    const body = new ResponseStream(({ headers }) => {
      this.#settle(new Response(Readable.toWeb(body), { status, headers: headers as Record<string, string> }));
    });
    const ended = (): void => this.ended(status, Buffer.byteLength(text));
    if (tarpit && this.#door.tarpit.hold(body.asResponse, text, this.gate.policy.tarpit, ended)) {
      this.#onAbort(() => body.destroy());
      return;
    }
    answer(body.asResponse, status, text, retryAfter === undefined ? undefined : ['Retry-After', String(retryAfter)]);
    ended();
  }

  protected override watchClient(): void {
    this.#onAbort(() => {
      this.left();
      this.#settle(new Response(null, { status: CLIENT_LEFT }));
    });
  }

  #onAbort(listener: () => void): void {
    const { signal } = this.#request;
    if (signal.aborted) listener();
    else signal.addEventListener('abort', listener, { once: true });
  }

  /** The same answer, which frees the slot when its body has been read, has failed or is cancelled. */
  #followed(response: Response): Response {
    const ended = (): void => this.ended(response.status, this.#bytes);
    // A server need not read the body of an answer to HEAD.
    if (!response.body || this.visit.method === 'HEAD') {
      ended();
      return response;
    }
    const counter = new TransformStream<Uint8Array, Uint8Array>({
      transform: (chunk, controller) => {
        this.#bytes += chunk.length;
        controller.enqueue(chunk);
      },
    });
    response.body.pipeTo(counter.writable).then(ended, ended);
    return new Response(counter.readable, response);
  }
}
