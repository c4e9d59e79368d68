import { randomUUID } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { ZodError } from 'zod';
import type { Logger } from '../model.ts';
import { messageOf } from '../text.ts';

const VERSION = 1;
const MAX_FILE_BYTES = 256 * 1024 * 1024;

interface Envelope {
  readonly version: number;
  readonly data: unknown;
}

/** Small JSON files that outlive the process. Whatever is wrong with them costs a warning, never the gate. */
export class StateDir {
  readonly #path: string;
  readonly #log: Logger;
  readonly #writes = new Map<string, Promise<void>>();
  /** Names whose files a later release wrote. */
  readonly #newer = new Set<string>();
  #failing = false;

  constructor(path: string, log: Logger) {
    this.#path = path;
    this.#log = log;
  }

  /** `parse` throws if the data is not as it should be. */
  read<T>(name: string, parse: (data: unknown) => T): T | undefined {
    const file = this.#fileOf(name);
    try {
      const stats = statSync(file, { throwIfNoEntry: false });
      if (!stats) return undefined;
      if (!stats.isFile() || stats.size > MAX_FILE_BYTES) throw new Error('it is no file, or is too large');
      const { version, data } = JSON.parse(readFileSync(file, 'utf8')) as Envelope;
      if (version === VERSION) return parse(data);
      if (!(version > VERSION)) throw new Error('it has no version');
      this.#newer.add(name);
      this.#log.warn({ file, version }, 'a file in stateDir is from a later release, and is left alone');
    } catch (error) {
      const cause = error instanceof ZodError ? 'its content is not as expected' : messageOf(error);
      this.#log.warn({ file, error: cause }, 'a file in stateDir cannot be read, and is ignored');
    }
    return undefined;
  }

  /** Writes of one name happen in order, and a reader sees all of one or none of it. Never rejects. */
  write(name: string, data: unknown): Promise<void> {
    if (this.#newer.has(name)) return Promise.resolve();
    const write = Promise.resolve(this.#writes.get(name)).then(() => this.#replace(this.#fileOf(name), data));
    this.#writes.set(name, write);
    return write;
  }

  /** Resolves when every write that was asked for has ended. */
  async flush(): Promise<void> {
    await Promise.all(this.#writes.values());
  }

  #fileOf(name: string): string {
    return join(this.#path, name.endsWith('.json') ? name : `${name}.json`);
  }

  async #replace(file: string, data: unknown): Promise<void> {
    const draft = `${file}.${randomUUID()}.tmp`;
    try {
      const text = JSON.stringify({ version: VERSION, data } satisfies Envelope);
      // Whoever can write here can have any address verified.
      await mkdir(this.#path, { recursive: true, mode: 0o700 });
      await writeFile(draft, text, { mode: 0o600, flush: true });
      await rename(draft, file);
      this.#failing = false;
    } catch (error) {
      const fields = { stateDir: this.#path, error: messageOf(error) };
      if (!this.#failing) this.#log.warn(fields, 'stateDir cannot be written, so nothing will survive a restart');
      this.#failing = true;
      await rm(draft, { force: true }).catch(() => {});
    }
  }
}
