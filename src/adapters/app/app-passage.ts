import { AsyncResource } from 'node:async_hooks';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { performance } from 'node:perf_hooks';
import { NodePassage } from '../../enforce/enforcer.ts';
import type { Refusal } from '../../enforce/refusal.ts';
import type { Verdict } from '../../model.ts';
import { NodeVisit } from '../../net/node-visit.ts';
import type { AppDoor } from './app-door.ts';
import { fillRawHeaders, showVerdict } from './request-headers.ts';
import { verdictOf } from './verdict.ts';

/** Node's request, with what Express, Connect and the gate add to it. */
export interface AppRequest extends IncomingMessage {
  originalUrl?: string;
  spidergate?: Verdict;
}

function visitOf(request: AppRequest): NodeVisit {
  fillRawHeaders(request);
  return new NodeVisit(request, request.originalUrl ?? request.url);
}

/** A request's way through a gate that is mounted in an app. */
export class AppPassage extends NodePassage {
  readonly door: AppDoor;
  #context: AsyncResource | undefined = undefined;
  #timed = false;

  constructor(door: AppDoor, request: AppRequest, response: ServerResponse, onPass: (passage: AppPassage) => void) {
    super(door, request, response, visitOf(request), onPass as (passage: NodePassage) => void);
    this.door = door;
  }

  /** Call it before the app gets the request, so that the gate hears how the app's answer goes. */
  followAnswer(): void {
    if (this.door.timesAnswers) this.#timeAnswer();
    if (this.awaitsEnd) this.onClose(() => this.#recordAnswer());
  }

  /** A forwarded answer is heard of twice where it passes through the app. */
  override answered(status: number, milliseconds: number): void {
    if (!this.#timed) super.answered(status, milliseconds);
    this.#timed = true;
  }

  /** A pipelined response hears nothing of a client that leaves before the response has the socket. */
  onClose(listener: () => void): void {
    const { response, request } = this;
    if (response.socket) {
      response.once('close', listener);
      return;
    }
    const closed = (): void => {
      request.socket.off('close', closed);
      response.off('close', closed);
      listener();
    };
    request.socket.once('close', closed);
    response.once('close', closed);
  }

  protected override pass(): void {
    this.#publish();
    showVerdict(this.request, this.visit, this.decision);
    if (this.#context) this.#context.runInAsyncScope(super.pass, this);
    else super.pass();
  }

  protected override refuse(refusal: Refusal, tarpit: boolean): void {
    this.#publish();
    // A tarpit is cut short when the app closes, by when it is too late to say that the connection ends with it.
    if (tarpit) this.response.shouldKeepAlive = false;
    if (this.#context) this.#context.runInAsyncScope(super.refuse, this, refusal, tarpit);
    else super.refuse(refusal, tarpit);
  }

  /** A turn comes when another request ends, and the app must not go on in that one's AsyncLocalStorage. */
  protected override watchClient(): void {
    this.#context ??= new AsyncResource('spidergate');
    super.watchClient();
  }

  protected contentLength(): unknown {
    return this.response.getHeader('content-length');
  }

  #publish(): void {
    (this.request as AppRequest).spidergate = verdictOf(this.decision);
    // A server that is closing would wait for a kept-alive connection to time out.
    if (this.door.closing) this.response.shouldKeepAlive = false;
  }

  #recordAnswer(): void {
    const { headersSent, statusCode } = this.response;
    const bytes = this.visit.method === 'HEAD' ? 0 : Number(this.contentLength()) || 0;
    this.ended(headersSent ? statusCode : 0, headersSent ? bytes : 0);
  }

  /** Up to the head, since a download or an event stream is no sign of a slow site. Node has no event for that. */
  #timeAnswer(): void {
    const { response } = this;
    const { writeHead } = response;
    const start = performance.now();
    response.writeHead = ((...head: Parameters<typeof writeHead>) => {
      this.answered(head[0], performance.now() - start);
      return writeHead.apply(response, head);
    }) as typeof writeHead;
  }
}
