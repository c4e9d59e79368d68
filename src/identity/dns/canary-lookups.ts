import { now } from '../../clock.ts';
import type { Address } from '../../net/address.ts';
import type { Lookup } from './lookup.ts';
import type { Dns } from './queries.ts';

/** Looks a canary up. `bothWays`: its names are resolved too. */
export type AskCanary = (canary: Address, bothWays: boolean) => Promise<Lookup>;

interface Probe {
  readonly result: Promise<Lookup>;
  /** Infinity while it runs. */
  endedAt: number;
  /** The probe that starts when this one ends. */
  next?: Promise<Lookup>;
}

/** Shares the look-ups of canaries among the checks that need them, so that a flood of impostors does not multiply them. */
export class CanaryLookups {
  readonly #dns: Dns;
  readonly #timeout: number;
  /** The latest for each canary, direction and server. The policy bounds their number. */
  readonly #probes = new Map<string, Probe>();

  constructor(dns: Dns, timeout: number) {
    this.#dns = dns;
    this.#timeout = timeout;
  }

  /** Gives a look-up that was under way at some time since `time`, at any server. */
  since(time: number): AskCanary {
    return (canary, bothWays) => {
      const key = `${canary.text} ${bothWays}`;
      const last = this.#probes.get(key);
      return last && last.endedAt > time ? last.result : this.#start(key, canary, bothWays, undefined);
    };
  }

  /** Gives a look-up that starts after the call, at that server alone. */
  freshFrom(server: string | undefined): AskCanary {
    return (canary, bothWays) => {
      const key = `${canary.text} ${bothWays} ${server}`;
      const last = this.#probes.get(key);
      if (last?.endedAt !== Infinity) return this.#start(key, canary, bothWays, server);
      last.next ??= last.result.then(() => this.#start(key, canary, bothWays, server));
      return last.next;
    };
  }

  #start(key: string, canary: Address, bothWays: boolean, server: string | undefined): Promise<Lookup> {
    const result = this.#dns
      .lookUp(canary, () => bothWays, now() + this.#timeout, server)
      .then(({ lookup }) => {
        probe.endedAt = now();
        return lookup;
      });
    const probe: Probe = { result, endedAt: Infinity };
    this.#probes.set(key, probe);
    return result;
  }
}
