import { Door } from '../enforce/enforcer.ts';
import type { Action, Verdict } from '../model.ts';
import { type GateOptions, hasUpstream, openGate } from './app/options.ts';
import { FetchPassage, type Handler } from './fetch/fetch-passage.ts';
import { type VisitInput, visitOf } from './fetch/visit.ts';

export interface Judgement extends Verdict {
  /** The name of the rule that decided. */
  readonly rule: string;
  readonly action: Action;
}

export interface Spidergate {
  /**
   * Refuses the request, or calls `handler` when its turn has come. `ip` is the address of the connection's other end,
   * not one taken from a header.
   */
  handle(request: Request, ip: string | undefined, handler: Handler): Promise<Response>;
  /** What the policy makes of a visit. Nothing is paced, refused or logged as a visit. */
  decide(visit: VisitInput): Promise<Judgement>;
  /** Answers all who wait or are tarpitted, and ends the gate's own connections. */
  close(): Promise<void>;
}

/** A gate for any server. Throws a PolicyError if the policy is bad. */
export function createGate(options: GateOptions = {}): Spidergate {
  const gate = openGate(options);
  const door = new Door(gate);
  let unwarned = hasUpstream(gate.policy);
  return {
    async handle(request, ip, handler) {
      if (unwarned) gate.log.warn({}, "createGate forwards nothing: the handler answers in every upstream's place");
      unwarned = false;
      return new FetchPassage(door, request, ip).respond(handler);
    },
    async decide(input) {
      const visit = visitOf(input);
      const client = gate.clients.resolve(visit);
      gate.blindness.note(visit, client);
      const { identity, reason, crawler, claim, rule, action } = await gate.decide(visit, client);
      return { identity, reason, crawler, claim, rule, action };
    },
    close() {
      door.drain();
      return gate.close();
    },
  };
}
