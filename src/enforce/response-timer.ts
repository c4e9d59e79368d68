import type { ServerResponse } from 'node:http';
import { now } from '../clock.ts';
import type { RequestLifecycle } from './lifecycle.ts';

const POLL_EVERY = 20;

/**
 * Times an app's responses up to their headers, since a download or an event stream is no sign of a slow site. Node has
 * no event for that moment. Most responses finish with it; one timer looks at the others.
 */
export class ResponseTimer {
  readonly #checks = new Set<() => void>();
  #timer: NodeJS.Timeout | undefined;

  watch(response: ServerResponse, lifecycle: RequestLifecycle): void {
    const start = now();
    const check = (): void => {
      if (response.headersSent && this.#checks.delete(check)) lifecycle.answered(response.statusCode, now() - start);
      if (response.req?.socket?.destroyed) this.#checks.delete(check);
    };
    this.#checks.add(check);
    response.once('close', () => {
      check();
      this.#checks.delete(check);
    });
    this.#timer ??= setInterval(() => this.#poll(), POLL_EVERY).unref();
  }

  #poll(): void {
    for (const check of this.#checks) check();
    if (this.#checks.size > 0) return;
    clearInterval(this.#timer);
    this.#timer = undefined;
  }
}
