import type { Gate, GateHealth } from '../gate.ts';

/** A running gate, as far as its dashboard needs to know it. */
export interface Watched {
  readonly gate: Gate;
  tarpitted(): number;
  droppedLogLines(): number;
}

export interface Health extends GateHealth {
  readonly tarpit: { size: number; max: number };
  readonly droppedLogLines: number;
}

export function healthOf(site: Watched): Health {
  return {
    ...site.gate.health(),
    tarpit: { size: site.tarpitted(), max: site.gate.policy.tarpit.max },
    droppedLogLines: site.droppedLogLines(),
  };
}
