/** One network may use this fraction of the budget at once. */
export const NETWORK_SHARE = 1 / 8;
/** Room for a whole /24 that arrives together. */
const MAX_WAITING_PER_NETWORK = 256;

interface Network {
  running: number;
  readonly waiting: Set<() => void>;
}

/**
 * Caps the checks in flight. A /24 or /64 that has used its share waits for its own checks to end, so it can neither
 * spend the budget nor be refused for a burst.
 */
export class LookupBudget {
  max: number;
  running = 0;
  #waiting = 0;
  readonly #networks = new Map<string, Network>();

  constructor(max: number) {
    this.max = max;
  }

  /** The work's result, or undefined if it could not start within `timeLimit` milliseconds. */
  async run<T>(key: string, timeLimit: number, work: () => Promise<T>): Promise<T | undefined> {
    const network = this.#networks.get(key) ?? { running: 0, waiting: new Set() };
    if (network.running >= Math.ceil(this.max * NETWORK_SHARE)) {
      if (!(await this.#wait(network, timeLimit))) return undefined;
    } else if (this.running >= this.max) {
      return undefined;
    } else {
      this.#networks.set(key, network);
      network.running++;
      this.running++;
    }
    try {
      return await work();
    } finally {
      this.#handOn(key, network);
    }
  }

  #wait(network: Network, timeLimit: number): Promise<boolean> | false {
    if (network.waiting.size >= MAX_WAITING_PER_NETWORK || this.#waiting >= 8 * MAX_WAITING_PER_NETWORK) return false;
    return new Promise((resolve) => {
      const leave = (granted: boolean): void => {
        clearTimeout(timer);
        network.waiting.delete(grant);
        this.#waiting--;
        resolve(granted);
      };
      const grant = (): void => leave(true);
      const timer = setTimeout(leave, timeLimit, false).unref();
      network.waiting.add(grant);
      this.#waiting++;
    });
  }

  #handOn(key: string, network: Network): void {
    const [next] = network.waiting;
    if (next) {
      next();
      return;
    }
    this.running--;
    if (--network.running === 0) this.#networks.delete(key);
  }
}
