import { createWriteStream } from 'node:fs';
import type { Writable } from 'node:stream';
import pino from 'pino';
import { within } from '../deadline.ts';
import { printable } from '../text.ts';

const MAX_BACKLOG = 8 << 20;
const BATCH_BYTES = 32 << 10;
const BATCH_TIME = 10;
const FLUSH_TIME = 2000;

/** Writes lines in batches, and drops them, counted, rather than wait for an output that is blocked or gone. */
export class LogOutput {
  dropped = 0;
  /** Called when lines flow again after some were dropped. */
  onRecovery: ((dropped: number) => void) | undefined;
  readonly #stream: Writable;
  readonly #format: (batch: string) => string;
  #batch = '';
  #reported = 0;
  #broken = false;
  #timer: NodeJS.Timeout | undefined;

  constructor(stream: Writable, format: (batch: string) => string) {
    this.#stream = stream;
    this.#format = format;
    stream.on('error', () => {
      this.#broken = true;
    });
  }

  write(line: string): void {
    if (this.#broken || this.#stream.writableLength > MAX_BACKLOG) {
      this.dropped++;
      return;
    }
    this.#batch += line;
    if (this.#batch.length >= BATCH_BYTES) this.#send();
    else this.#timer ??= setTimeout(this.#send, BATCH_TIME).unref();
  }

  /** Ends when everything is written, or when that takes too long. */
  async flush(): Promise<void> {
    this.#send();
    await within(FLUSH_TIME, new Promise((resolve) => this.#stream.write('', resolve)), undefined);
  }

  readonly #send = (): void => {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (!this.#batch) return;
    this.#stream.write(Buffer.from(this.#format(this.#batch)), this.#reportDrops);
    this.#batch = '';
  };

  readonly #reportDrops = (): void => {
    if (this.dropped === this.#reported || this.#stream.writableLength > 0) return;
    const dropped = this.dropped - this.#reported;
    this.#reported = this.dropped;
    this.onRecovery?.(dropped);
  };
}

/** JSON leaves these control characters as they are, and a terminal may obey them. */
function jsonLines(batch: string): string {
  return batch.replace(/[\x7f-\x9f]/g, printable);
}

async function terminalLines(): Promise<(batch: string) => string> {
  const { prettyFactory } = await import('pino-pretty');
  const pretty = prettyFactory({ singleLine: true, translateTime: 'SYS:HH:MM:ss' });
  const format = (line: string): string => {
    const entry = JSON.parse(line, (key, value) =>
      typeof value === 'string' && key !== 'stack' ? printable(value) : value,
    );
    if (entry.msg !== 'visit') return pretty(entry);
    const { level, time, status, action, identity, crawler, address, method, url, reason, rule, wait, mode } = entry;
    const why = [reason, rule, wait > 0 && `waited ${wait} ms`, mode].filter(Boolean).join(', ');
    const who = `${identity} ${crawler ?? ''}`.padEnd(24);
    return pretty({
      level,
      time,
      msg: `${status} ${action.padEnd(6)} ${who} ${(address ?? '-').padEnd(15)} ${method} ${url} (${why})`,
    });
  };
  return (batch) => batch.trimEnd().split('\n').map(format).join('');
}

/** The standalone gate's log, on standard output: JSON lines, or plain ones on a terminal. */
export async function openLog(level: string): Promise<{ log: pino.Logger; output: LogOutput }> {
  // Node writes to a terminal synchronously, so a paused one would stop the gate.
  const output = process.stdout.isTTY
    ? new LogOutput(createWriteStream('', { fd: 1, autoClose: false }), await terminalLines())
    : new LogOutput(process.stdout, jsonLines);
  const formatters = { level: (label: string): object => ({ level: label }) };
  const log = pino({ level, base: null, timestamp: pino.stdTimeFunctions.isoTime, formatters }, output);
  output.onRecovery = (dropped) => log.warn({ dropped }, 'log lines were dropped while standard output was blocked');
  return { log, output };
}
