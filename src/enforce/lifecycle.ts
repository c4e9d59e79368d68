import { now, toEpoch } from '../clock.ts';
import type { Gate } from '../gate.ts';
import type { Decision, Pace, Visit } from '../model.ts';
import type { Client } from '../net/client.ts';
import type { Turn } from '../pacing/pacer.ts';
import { type Refusal, refusalOf, tooEarly } from './refusal.ts';

/**
 * One request's way through the gate: judged, perhaps kept waiting, passed or refused, and recorded once.
 * A subclass says how its adapter does the transient and refusing.
 */
export abstract class Passage<V extends Visit = Visit> {
  readonly gate: Gate;
  readonly visit: V;
  readonly client: Client;
  #decision: Decision | undefined = undefined;
  #turn: Turn | undefined = undefined;
  #state: 'waiting' | 'passed' | 'refused' | 'ended' = 'waiting';
  #arrived = 0;
  #awaitsEnd = false;
  #wait = 0;

  constructor(gate: Gate, visit: V, client: Client = gate.clients.resolve(visit)) {
    this.gate = gate;
    this.visit = visit;
    this.client = client;
  }

  /** Known by the time that `pass` or `refuse` is called. */
  get decision(): Decision {
    return this.#decision as Decision;
  }

  /** Whether the gate needs to hear when the response ends: to free a slot, or to record the visit. */
  get awaitsEnd(): boolean {
    return this.#awaitsEnd;
  }

  /** Hands the request on. Whoever takes it calls `ended`, at least where `awaitsEnd`. */
  protected abstract pass(): void;
  /** Answers in the origin's place, and then calls `ended`. */
  protected abstract refuse(refusal: Refusal, tarpit: boolean): void;
  /** The request is about to wait: from now on, call `left` if the client goes. May be called twice. */
  protected abstract watchClient(): void;

  begin(): void {
    this.gate.blindness.note(this.visit, this.client);
    const decision = this.gate.decide(this.visit, this.client);
    if (decision instanceof Promise) {
      this.#follow();
      this.watchClient();
      decision
        .then((decided) => this.#carryOut(decided))
        .catch((error) => this.gate.log.error({ err: error }, 'a request could not be handled'));
    } else {
      if (this.gate.records(decision)) this.#follow();
      this.#carryOut(decision);
    }
  }

  /** The client went away. Past the wait, that is for whoever writes the response to report. */
  left(): void {
    if (this.#state === 'waiting') this.ended(0, 0);
  }

  answered(status: number, milliseconds: number): void {
    this.gate.noteOrigin(status, milliseconds);
  }

  /** Frees the slot and records the visit. Only the first call counts. */
  ended(status: number, bytes: number): void {
    const state = this.#state;
    if (state === 'ended') return;
    this.#state = 'ended';
    this.#turn?.release();
    if (state === 'waiting' && this.#turn) this.#wait = now() - this.#arrived;
    this.#record(status, bytes, state === 'refused');
  }

  #follow(): void {
    this.#awaitsEnd = true;
    this.#arrived = now();
  }

  #record(status: number, bytes: number, refused: boolean): void {
    const decision = this.#decision;
    if (!decision || !this.awaitsEnd) return;
    const address = this.client.address?.text;
    this.gate.record({
      time: toEpoch(this.#arrived),
      address,
      visit: this.visit,
      decision,
      status,
      bytes,
      wait: this.#wait,
      refused,
    });
  }

  #carryOut(decision: Decision): void {
    this.#decision = decision;
    if (this.#state === 'ended') this.#record(0, 0, false);
    else if (decision.action === 'allow' || this.gate.policy.mode === 'observe') this.#pass();
    else if (decision.pace) this.#queue(decision, decision.pace);
    else this.#refuse(refusalOf(decision, this.gate.policy), decision.action === 'tarpit');
  }

  #queue(decision: Decision, pace: Pace): void {
    const { gate } = this;
    const turn = gate.pacer.enter(gate.laneOf(decision, this.client), pace, (result) => {
      this.#wait = result.wait;
      if (result.granted) this.#pass();
      else this.#refuse(tooEarly(decision, gate.policy, result.retryAfter), false);
    });
    this.#turn = turn;
    // The pacer may have settled, and the response even ended, before `enter` returned.
    if (this.#state === 'ended') turn.release();
    else if (this.#state === 'waiting') this.watchClient();
  }

  #pass(): void {
    this.#state = 'passed';
    if (!this.awaitsEnd) this.gate.observer?.person();
    this.pass();
  }

  #refuse(refusal: Refusal, tarpit: boolean): void {
    this.#state = 'refused';
    this.refuse(refusal, tarpit);
  }
}
