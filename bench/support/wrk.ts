import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { CORES, needProgram, type Running } from './programs.ts';
import { cpuMicroseconds } from './usage.ts';

const SCRIPT = fileURLToPath(new URL('requests.lua', import.meta.url));

export interface Load {
  /** A file of request heads, each ended by its blank line. They are sent in turn. */
  readonly requests: string;
  readonly connections: number;
  /** The size of a body to send after each head. */
  readonly bodyBytes?: number | undefined;
}

export interface Sample {
  readonly requests: number;
  /** Answers with a status of 400 or more. */
  readonly refused: number;
  /** Connections that failed or timed out. */
  readonly failed: number;
  readonly perSecond: number;
  /** Milliseconds. */
  readonly p99: number;
  /** The server's CPU time per request, in microseconds. */
  readonly cpu: number;
}

/** Loads a server with wrk for a whole number of seconds. */
export async function applyLoad(server: Running, load: Load, seconds: number): Promise<Sample> {
  const wrk = [needProgram('wrk'), '-t1', `-c${load.connections}`, `-d${seconds}s`, '--timeout', '10s', '-s', SCRIPT];
  const args = ['-c', String(CORES.load), ...wrk, server.url, '--', load.requests, String(load.bodyBytes ?? 0)];
  const before = cpuMicroseconds(server.pid);
  const { stdout } = await promisify(execFile)(needProgram('taskset'), args);
  const used = cpuMicroseconds(server.pid) - before;
  const result: Omit<Sample, 'cpu'> = JSON.parse(stdout.slice(stdout.lastIndexOf('{')));
  return { ...result, cpu: used / result.requests };
}
