import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Gate } from '../gate.ts';
import type { NodeVisit } from '../net/node-visit.ts';
import { Passage } from './lifecycle.ts';
import type { Refusal } from './refusal.ts';
import { answer } from './response.ts';
import { Tarpit } from './tarpit.ts';

/** What every adapter on Node's HTTP server shares. */
export class Door {
  readonly gate: Gate;
  readonly tarpit = new Tarpit();

  constructor(gate: Gate) {
    this.gate = gate;
  }

  /** Judges a request, and either answers it or calls `onPass`, at once unless it must wait. */
  admit(
    request: IncomingMessage,
    response: ServerResponse,
    visit: NodeVisit,
    onPass: (passage: NodePassage) => void,
  ): void {
    new NodePassage(this, request, response, visit, onPass).begin();
  }

  /** Answers all who wait or are tarpitted, so that the server can close. */
  drain(): void {
    this.gate.pacer.drain();
    this.tarpit.close();
  }
}

export class NodePassage extends Passage<NodeVisit> {
  readonly request: IncomingMessage;
  readonly response: ServerResponse;
  readonly #tarpit: Tarpit;
  readonly #onPass: (passage: NodePassage) => void;
  #watched = false;

  constructor(
    door: Door,
    request: IncomingMessage,
    response: ServerResponse,
    visit: NodeVisit,
    onPass: (passage: NodePassage) => void,
  ) {
    super(door.gate, visit);
    this.request = request;
    this.response = response;
    this.#tarpit = door.tarpit;
    this.#onPass = onPass;
  }

  override begin(): void {
    const { fault, peer } = this.visit;
    if (!fault) {
      super.begin();
      return;
    }
    this.gate.noteBadRequest(400, fault.cause, peer);
    this.answer(400, fault.text);
  }

  protected override pass(): void {
    if (!this.#isGone()) this.#onPass(this);
  }

  protected override refuse({ status, text, retryAfter }: Refusal, tarpit: boolean): void {
    if (this.#isGone()) return;
    const ended = (): void => this.ended(status, Buffer.byteLength(text));
    if (tarpit && this.hold(text, ended)) return;
    this.answer(status, text, retryAfter === undefined ? undefined : ['Retry-After', String(retryAfter)]);
    ended();
  }

  protected answer(status: number, text: string, headers?: readonly string[]): void {
    answer(this.response, status, text, headers);
  }

  /** False if the tarpit has no room. */
  protected hold(text: string, ended: () => void): boolean {
    return this.#tarpit.hold(this.response, text, this.gate.policy.tarpit, ended);
  }

  protected override watchClient(): void {
    if (!this.#watched) this.response.once('close', () => this.left());
    this.#watched = true;
  }

  /** A pipelined response hears no 'close', and a host app's own time-out may have answered during the wait. */
  #isGone(): boolean {
    const gone = this.awaitsEnd && (this.request.socket.destroyed || this.response.headersSent);
    if (gone) this.ended(0, 0);
    return gone;
  }
}
