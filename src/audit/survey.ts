import type { Client } from '../net/client.ts';
import type { Report } from '../report/report.ts';
import type { LogEntry } from './formats/entry.ts';

/** A site with visitors has more addresses than this. A balancer has fewer. */
const FEW_ADDRESSES = 16;
const MANY_AGENTS = 20;
/** Fewer requests than this may all lack a User-Agent by chance. */
const ENOUGH = 10;

/** Looks for the signs that a log can be audited at all. In a sound log it is satisfied within a few lines. */
export class Survey {
  satisfied = false;
  /** An address that stands in the log where a visitor's should. */
  proxy: string | undefined;
  /** Why the gate found it of no use, if it did. */
  hidden: Client['hidden'];
  forwarded = false;
  readonly #addresses = new Set<string>();
  readonly #agents = new Set<string | undefined>();

  note(entry: LogEntry, { address, hidden }: Client): void {
    if (address && !hidden && this.#addresses.size <= FEW_ADDRESSES) this.#addresses.add(address.text);
    if (this.#agents.size < MANY_AGENTS) this.#agents.add(entry.userAgent);
    this.proxy ??= address?.text ?? entry.peer;
    this.hidden ??= hidden;
    this.forwarded ||= entry.forwarded !== undefined;
    this.satisfied = this.#addresses.size > FEW_ADDRESSES && this.#hasAgent();
  }

  lacksUserAgents(requests: number): boolean {
    return !this.#hasAgent() && (!this.#agents.has('') || requests >= ENOUGH);
  }

  /** Either no address is a visitor's, or a handful of them carry browsers and several crawlers, none of them real. */
  hasOnlyProxies({ crawlers, identities }: Report): boolean {
    if (this.satisfied || crawlers.length === 0 || identities.verified.requests > 0) return false;
    const faked = crawlers.filter(({ spoofed }) => spoofed > 0).length;
    return this.#addresses.size === 0 || (this.#agents.size >= MANY_AGENTS && faked > 1);
  }

  #hasAgent(): boolean {
    for (const agent of this.#agents) if (agent) return true;
    return false;
  }
}
