import TinyQueue from 'tinyqueue';
import type { Clock } from '../clock.ts';

interface Timer {
  readonly at: number;
  readonly order: number;
  run: (() => void) | undefined;
}

/** A clock that moves only when it is told to, so that the pacer can run on a log's times. */
export class LogClock implements Clock {
  readonly #timers = new TinyQueue<Timer>([], (a, b) => a.at - b.at || a.order - b.order);
  #now = 0;
  #made = 0;

  now(): number {
    return this.#now;
  }

  after(ms: number, run: () => void): () => void {
    const timer: Timer = { at: this.#now + Math.max(ms, 0), order: this.#made++, run };
    this.#timers.push(timer);
    return () => {
      timer.run = undefined;
    };
  }

  advanceTo(time: number): void {
    for (let timer = this.#timers.peek(); timer && timer.at <= time; timer = this.#timers.peek()) {
      this.#timers.pop();
      this.#now = timer.at;
      timer.run?.();
    }
    this.#now = time;
  }

  /** Runs the next timers. Returns false if there are none. */
  step(): boolean {
    const timer = this.#timers.peek();
    if (timer) this.advanceTo(timer.at);
    return timer !== undefined;
  }
}
