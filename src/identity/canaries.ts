import type { Policy } from '../config/schema.ts';
import { throttled } from '../log.ts';
import type { Logger } from '../model.ts';
import { type Address, parseAddress } from '../net/address.ts';
import { Dns } from './dns.ts';

/** Short, because an answer of "no such name" is believed only while the resolver is known to work. */
const REMEMBER_FOR = 1000;
/** The canaries are first asked a quarter of the way to a check's deadline, and must be done before it. */
const SHARE_OF_TIMEOUT = 0.7;

/** What the canaries can show, how one of them shows it, and what to say when none does. */
export interface Trial {
  passes(dns: Dns, canary: Address, deadline: number): Promise<boolean>;
  readonly failure: string;
}

export const FINDS_NAMES: Trial = {
  passes: async (dns, canary, deadline) => (await dns.lookUp(canary, () => false, deadline)).ptr === 'found',
  failure:
    'the DNS resolver is broken: it gives no name for any of dns.canaries, so new crawler addresses pass unverified. Set dns.servers to a resolver that does reverse look-ups',
};

/** A "fake IP" proxy answers every name with an address of its own. A canary with no forward record shows nothing. */
export const GIVES_TRUE_ADDRESSES: Trial = {
  async passes(dns, canary, deadline) {
    const { names } = await dns.lookUp(canary, () => true, deadline);
    return names.length === 0 || names.some(({ forward }) => forward !== 'mismatch');
  },
  failure:
    'the DNS resolver is broken: it gives wrong addresses for the names of all dns.canaries, so new crawler addresses pass unverified. Set dns.servers to a resolver that does not rewrite its answers',
};

/** Tells a broken resolver from a visitor's broken zone, by asking for names that are known to exist. */
export class Canaries {
  /** Undefined until they have been asked. */
  working: boolean | undefined;
  readonly #addresses: readonly Address[];
  readonly #trial: Trial;
  readonly #dns: Dns;
  readonly #timeout: number;
  readonly #log: Logger;
  readonly #onBroken: (lastWorkedAt: number) => void;
  #answeredAt = 0;
  #pending: Promise<boolean> | undefined;

  constructor(trial: Trial, settings: Policy['dns'], log: Logger, onBroken: (lastWorkedAt: number) => void) {
    this.#trial = trial;
    this.#addresses = settings.canaries.map((text) => parseAddress(text) as Address);
    this.#dns = new Dns(settings);
    this.#timeout = settings.timeout * SHARE_OF_TIMEOUT;
    this.#log = throttled(log);
    this.#onBroken = onBroken;
  }

  async ask(): Promise<boolean> {
    if (this.#addresses.length === 0) return true;
    if (this.working !== undefined && Date.now() - this.#answeredAt < REMEMBER_FOR) return this.working;
    this.#pending ??= this.#probe();
    return this.#pending;
  }

  close(): void {
    this.#pending = undefined;
    this.#dns.close();
  }

  async #probe(): Promise<boolean> {
    const deadline = Date.now() + this.#timeout;
    const answers = this.#addresses.map(
      async (address) => (await this.#trial.passes(this.#dns, address, deadline)) || Promise.reject(),
    );
    const working = await Promise.any(answers).catch(() => false);
    if (!this.#pending) return working;
    if (working && this.working === false) this.#log.info({}, 'the DNS resolver works again');
    if (!working && this.working) this.#onBroken(this.#answeredAt);
    if (!working) this.#log.error({ canaries: this.#addresses.map(({ text }) => text) }, this.#trial.failure);
    this.working = working;
    this.#answeredAt = Date.now();
    this.#pending = undefined;
    return working;
  }
}
