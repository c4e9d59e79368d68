import type { Clock } from '../clock.ts';
import type { Pace } from '../model.ts';

export const BACKOFF_TICK = 1000;
/** Each second's answers count half as much ten seconds later. */
const FADE = 0.5 ** (1 / 10);
/** Less evidence than this many seconds' worth is made up with healthy answers. That is how silence heals. */
const LEAST_WEIGHT = 2;
/** In each tick, the measures move this fraction of the way towards the averages. */
const EASING = 0.3;
/** After this many ticks of silence nothing of the past is left. */
const LONGEST_MEMORY = 600;
/** The shares of 5xx answers at which slowing begins, and at which it reaches `max`. */
const TOLERATED_FAILURES = 0.02;
const SEVERE_FAILURES = 0.5;
/** What each step of the factor adds to a pace that has no interval. */
const STAND_IN_INTERVAL = 100;

/** For how long a start can hold up the next one, in its lane or its group. */
export function longestInterval({ interval, total, backoff }: Pace): number {
  const longer = Math.max(interval, total?.interval ?? 0);
  return backoff ? (longer + STAND_IN_INTERVAL) * backoff.max : longer;
}

/** Watches the origin. Every second with answers weighs the same, so a busy site and a quiet one react alike. */
export class Backoff {
  readonly #clock: Clock;
  #tickEnds = Number.NEGATIVE_INFINITY;
  readonly #tick = { answers: 0, latency: 0, failures: 0 };
  readonly #past = { weight: 0, latency: 0, failures: 0 };
  readonly #reading = { latency: 0, failures: 0 };

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  note(status: number, milliseconds: number): void {
    this.#catchUp();
    const tick = this.#tick;
    tick.answers++;
    tick.latency += milliseconds;
    if (status >= 500) tick.failures++;
  }

  /** The pace to keep now: the same object while the origin is well. */
  apply(pace: Pace): Pace {
    const { backoff, interval, total } = pace;
    if (!backoff) return pace;
    this.#catchUp();
    const { latency, failures } = this.#reading;
    const severity = (failures - TOLERATED_FAILURES) / (SEVERE_FAILURES - TOLERATED_FAILURES);
    const factor = Math.min(backoff.max, Math.max(latency / backoff.latency, backoff.max ** severity));
    if (factor <= 1) return pace;
    return {
      ...pace,
      interval: interval > 0 ? interval * factor : STAND_IN_INTERVAL * (factor - 1),
      total: total && {
        interval: total.interval * factor,
        concurrency: total.concurrency && Math.ceil(total.concurrency / factor),
      },
      backoff: { latency: backoff.latency, max: backoff.max / factor },
    };
  }

  #catchUp(): void {
    const now = this.#clock.now();
    if (now < this.#tickEnds) return;
    const ticks = Math.floor((now - this.#tickEnds) / BACKOFF_TICK) + 1;
    for (let i = 0; i < Math.min(ticks, LONGEST_MEMORY); i++) this.#endTick();
    this.#tickEnds = ticks > LONGEST_MEMORY ? now + BACKOFF_TICK : this.#tickEnds + ticks * BACKOFF_TICK;
  }

  #endTick(): void {
    const tick = this.#tick;
    const past = this.#past;
    past.weight = past.weight * FADE + Math.min(tick.answers, 1);
    for (const measure of ['latency', 'failures'] as const) {
      past[measure] = past[measure] * FADE + tick[measure] / Math.max(tick.answers, 1);
      const average = past[measure] / Math.max(past.weight, LEAST_WEIGHT);
      this.#reading[measure] += (average - this.#reading[measure]) * EASING;
      tick[measure] = 0;
    }
    tick.answers = 0;
  }
}
