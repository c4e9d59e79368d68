import type { When } from '../../config/rule-schema.ts';
import type { Policy } from '../../config/schema.ts';
import type { Visit } from '../../model.ts';
import type { Entry } from '../readers/entry.ts';
import { LATEST_TIME } from '../readers/times.ts';

/** A log's entry, as the gate sees a request. */
export class LogVisit implements Visit {
  readonly entry: Entry;
  readonly peer: string | undefined;
  readonly method: string;
  readonly target: string;
  readonly host: string;
  readonly userAgent: string;
  readonly secure = false;
  readonly #clientIpHeader: string;

  constructor(entry: Entry, clientIpHeader: string) {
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

function headersOf({ headers = {}, not = [] }: When): string[] {
  return [...Object.keys(headers), ...not.flatMap(headersOf)];
}

type Packed = [
  time: number,
  peer: string | null,
  target: string,
  status: number,
  bytes: number,
  duration: number,
  method: string,
  host: string,
  userAgent: string,
  ...headers: (string | null)[],
];

/** Added to a time, it gives every time as many digits. */
const TIME_BASE = 10 ** String(LATEST_TIME).length;

/** Turns visits into lines that sort by time and then by content, and back. Only the headers that matter are kept. */
export class VisitPacker {
  readonly #clientIpHeader: string;
  readonly #headers: string[];

  constructor({ clientIpHeader, rules }: Policy) {
    this.#clientIpHeader = clientIpHeader;
    this.#headers = [...new Set([clientIpHeader, 'cf-worker', ...rules.flatMap(({ when }) => headersOf(when))])];
  }

  pack(visit: LogVisit): string {
    const { time, peer = null, target, status, bytes, duration, method, host } = visit.entry;
    const packed: Packed = [TIME_BASE + time, peer, target, status, bytes, duration, method, host, visit.userAgent];
    for (const name of this.#headers) packed.push(visit.header(name) ?? null);
    while (packed.at(-1) === null) packed.pop();
    return JSON.stringify(packed);
  }

  unpack(line: string): LogVisit {
    const [time, peer, target, status, bytes, duration, method, host, userAgent, ...values]: Packed = JSON.parse(line);
    const header = values.length > 0 ? (name: string) => values[this.#headers.indexOf(name)] ?? undefined : undefined;
    const entry: Entry = {
      time: time - TIME_BASE,
      peer: peer ?? undefined,
      forwarded: undefined,
      method,
      host,
      target,
      userAgent,
      referer: header?.('referer'),
      status,
      bytes,
      duration,
      header,
    };
    return new LogVisit(entry, this.#clientIpHeader);
  }
}
