import type { Visit } from '../model.ts';
import type { LogEntry } from './formats/entry.ts';

/** A log's entry, as the gate sees a request. */
export class LogVisit implements Visit {
  readonly entry: LogEntry;
  readonly peer: string | undefined;
  readonly method: string;
  readonly target: string;
  readonly host: string;
  readonly userAgent: string;
  readonly secure = false;
  readonly #clientIpHeader: string;

  constructor(entry: LogEntry, clientIpHeader: string) {
    this.entry = entry;
    this.peer = entry.peer;
    this.method = entry.method;
    this.target = entry.target;
    this.host = entry.host;
    this.userAgent = entry.userAgent ?? '';
    this.#clientIpHeader = clientIpHeader;
  }

  header(name: string): string | undefined {
    const { entry } = this;
    // A signature in a log has expired, and checking it would fetch keys.
    if (name === 'signature-input') return undefined;
    if (name === 'user-agent') return this.userAgent || undefined;
    if (name === 'referer') return entry.referer;
    if (name === 'host') return this.host || undefined;
    // A log seldom names the header that its forwarded address came in.
    return entry.header?.(name) ?? (name === this.#clientIpHeader ? entry.forwarded : undefined);
  }
}
