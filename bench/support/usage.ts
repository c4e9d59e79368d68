import { readFileSync } from 'node:fs';

/** Linux reports CPU time in hundredths of a second, whatever the kernel's own tick. */
const MICROSECONDS_PER_TICK = 10_000;

/** The CPU time that a process has used so far: user and system, all threads. */
export function cpuMicroseconds(pid: number): number {
  const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
  const [user, system] = stat
    .slice(stat.lastIndexOf(')') + 2)
    .split(' ')
    .slice(11, 13);
  return (Number(user) + Number(system)) * MICROSECONDS_PER_TICK;
}

/** A process's resident memory, now or at its peak. */
export function memoryMegabytes(pid: number, when: 'now' | 'peak' = 'now'): number {
  const line = new RegExp(`${when === 'now' ? 'VmRSS' : 'VmHWM'}:\\s*(\\d+)`);
  return Number(line.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) / 1024;
}
