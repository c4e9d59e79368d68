import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Redis } from 'iovalkey';
import { freePort } from '../../bench/support/programs.ts';

/** A real redis-server on loopback that keeps nothing on disk. */
export class RedisServer {
  readonly port: number;
  readonly #flags: string[];
  readonly #folder = mkdtempSync(join(tmpdir(), 'spidergate-redis-'));
  #child: ChildProcess | undefined;

  private constructor(port: number, flags: string[]) {
    this.port = port;
    this.#flags = flags;
  }

  /** `flags` gets the chosen port and a spare one. */
  static async start(flags: (port: number, spare: number) => string[] = () => []) {
    const port = await freePort();
    const server = new RedisServer(port, flags(port, await freePort()));
    await server.restart();
    return server;
  }

  get url() {
    return `redis://127.0.0.1:${this.port}`;
  }

  /** Comes back empty, on the same port. */
  async restart() {
    await this.kill();
    const flags = ['--port', `${this.port}`, '--bind', '127.0.0.1', '--save', '', ...this.#flags];
    const child = spawn('redis-server', flags, { cwd: this.#folder, stdio: ['ignore', 'pipe', 'inherit'] });
    this.#child = child;
    let output = '';
    await new Promise<void>((resolve, reject) => {
      child.stdout.on('data', (chunk) => {
        output += chunk;
        if (output.includes('Ready to accept connections')) resolve();
      });
      child.on('error', reject).on('exit', () => reject(new Error(`redis-server ended:\n${output}`)));
    });
  }

  /** Connections stay open and nothing is answered. */
  freeze() {
    this.#child?.kill('SIGSTOP');
  }

  thaw() {
    this.#child?.kill('SIGCONT');
  }

  async kill() {
    const child = this.#child;
    this.#child = undefined;
    if (child?.kill('SIGKILL')) await once(child, 'exit');
  }

  async call(command: string, ...values: string[]) {
    const client = new Redis(this.url);
    try {
      return await client.call(command, ...values);
    } finally {
      client.disconnect();
    }
  }

  async close() {
    await this.kill();
    rmSync(this.#folder, { recursive: true, force: true });
  }
}
