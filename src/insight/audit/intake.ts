import type { Gate } from '../../gate.ts';
import type { Decision } from '../../model.ts';
import { type Entry, FLAWS, type Flaw } from '../readers/entry.ts';
import { type LineReader, lineReader } from '../readers/line-reader.ts';
import { eachLine, MAX_LINE_BYTES } from '../readers/lines.ts';
import { readable } from '../report.ts';
import type { Tallies } from '../tallies/tallies.ts';
import { bump, kept } from '../tallies/top.ts';
import type { UnreadableLine } from './audit-report.ts';
import type { Checks } from './checks.ts';
import { LogVisit } from './log-visit.ts';
import { Survey } from './survey.ts';

const UNREADABLE_SHOWN = 5;

export interface LogSource {
  readonly name: string;
  open(): AsyncIterable<Buffer>;
}

/** The first pass. People who would simply be let in are counted at once; every other visit is handed to `keep`. */
export class Intake {
  lines = 0;
  unreadable = 0;
  /** Claims that came with a forwarded address which the policy does not believe. */
  unbelieved = 0;
  readonly unreadableLines: UnreadableLine[] = [];
  readonly damagedFiles: string[] = [];
  readonly survey = new Survey();
  readonly #flaws = new Map<Flaw, number>();
  readonly #gate: Gate;
  readonly #tallies: Tallies;
  readonly #checks: Checks;
  readonly #keep: (visit: LogVisit, line: string, claim: string | undefined) => void;
  /** With no rules, all people get the decision that the first one got. */
  #forEveryone: Decision | undefined;

  constructor(
    gate: Gate,
    tallies: Tallies,
    checks: Checks,
    keep: (visit: LogVisit, line: string, claim: string | undefined) => void,
  ) {
    this.#gate = gate;
    this.#tallies = tallies;
    this.#checks = checks;
    this.#keep = keep;
  }

  get commonestFlaw(): Flaw {
    return FLAWS.reduce((most, flaw) => ((this.#flaws.get(flaw) ?? 0) > (this.#flaws.get(most) ?? 0) ? flaw : most));
  }

  async read(source: LogSource, format: LineReader | undefined): Promise<void> {
    const read = lineReader(format);
    let number = 0;
    try {
      await eachLine(source.open(), (line) => {
        number++;
        const reading = line.length > MAX_LINE_BYTES ? 'too-long' : read(line);
        if (typeof reading !== 'string') this.#take(reading, line);
        else if (reading !== 'other') this.#reject(source.name, number, reading, line);
      });
    } catch (error) {
      if (!(error as NodeJS.ErrnoException).code?.startsWith('Z_')) throw error;
      this.damagedFiles.push(source.name);
    }
  }

  #take(entry: Entry, line: string): void {
    this.lines++;
    const gate = this.#gate;
    const claim = gate.claims.find(entry.userAgent ?? '');
    if (!claim && this.#forEveryone && this.survey.satisfied) {
      this.#tallies.people(entry.time, 1, entry.bytes, this.#forEveryone);
      return;
    }
    const visit = new LogVisit(entry, gate.policy.clientIpHeader);
    const client = gate.clients.resolve(visit);
    if (!this.survey.satisfied) this.survey.note(entry, client);
    if (claim) {
      if (entry.forwarded !== undefined && !client.trustedPeer) this.unbelieved++;
      if (!this.#checks.isFull) this.#checks.want(claim, visit, client);
      this.#keep(visit, line, claim.crawler.id);
      return;
    }
    const decision = gate.decide(visit, client) as Decision;
    if (gate.policy.rules.length === 0) this.#forEveryone = decision;
    if (decision.action === 'allow') this.#tallies.people(entry.time, 1, entry.bytes, decision);
    else this.#keep(visit, line, undefined);
  }

  #reject(file: string, line: number, flaw: Flaw, text: string): void {
    this.lines++;
    this.unreadable++;
    bump(this.#flaws, flaw);
    if (this.unreadable <= UNREADABLE_SHOWN)
      this.unreadableLines.push({ file, line, flaw, text: readable(kept(text)) });
  }
}
