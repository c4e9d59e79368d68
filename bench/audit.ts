import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { DnsServer } from '../examples/demo/dns-server.ts';
import { addSampleHosts, type Sample, writeSampleLog } from '../examples/demo/sample-log.ts';
import { Monitor } from '../src/monitor/monitor.ts';
import { CLI, CORES, freePort, launch, needProgram } from './support/programs.ts';
import { median, printTable } from './support/table.ts';
import { applyLoad } from './support/wrk.ts';

const MILLION = 1_000_000;
const ROUNDS = 3;
/** The share of crawlers in a blog's log. The sample's bursts add two more in a hundred. */
const USUAL = 12;

interface Cost {
  cpu: number;
  wall: number;
  megabytes: number;
}

/** Runs a command on one core, under GNU time. */
async function costOf(command: string[]): Promise<Cost> {
  const timed = ['-f', '%U %S %e %M', needProgram('taskset'), '-c', String(CORES.server), ...command];
  const { stderr } = await promisify(execFile)(needProgram('time'), timed, { maxBuffer: 1 << 26 });
  const [user = 0, system = 0, wall = 0, kilobytes = 0] = stderr.trim().split(/\s/).slice(-4).map(Number);
  return { cpu: user + system, wall, megabytes: kilobytes / 1024 };
}

const figures = ({ cpu, wall, megabytes }: Cost): string[] => [cpu.toFixed(2), wall.toFixed(2), megabytes.toFixed(0)];
const FIGURES = ['CPU s', 'wall s', 'peak MB'];

function policyFile(folder: string, name: string, dns: DnsServer, more: object = {}): string {
  const file = join(folder, name);
  writeFileSync(file, JSON.stringify({ fetchFeeds: false, dns: { servers: dns.address }, ...more }));
  return file;
}

async function againstGoaccess(folder: string, dns: DnsServer): Promise<void> {
  const log = join(folder, 'access.log');
  writeSampleLog(log, { lines: MILLION, crawlers: USUAL });
  const audit = (policy: string): string[] => [process.execPath, CLI, 'audit', '-c', policy, '--json', log];
  const rules = [{ when: { path: '/admin/' }, action: 'deny' }];
  const goaccess = ['--log-format=COMBINED', '--crawlers-only', '--no-progress', '-o', join(folder, 'goaccess.json')];
  const commands: [string, string[], Cost[]][] = [
    ['goaccess --crawlers-only', [needProgram('goaccess'), log, ...goaccess], []],
    ['spidergate audit', audit(policyFile(folder, 'plain.yaml', dns)), []],
    ['spidergate audit, with a rule', audit(policyFile(folder, 'rules.yaml', dns, { rules })), []],
  ];
  for (let round = 0; round < ROUNDS; round++)
    for (const [, command, costs] of commands) costs.push(await costOf(command));
  const middles = commands.map(([name, , costs]) => {
    const middle = (key: keyof Cost): number => median(costs.map((cost) => cost[key]));
    return { name, cpu: middle('cpu'), wall: middle('wall'), megabytes: middle('megabytes') };
  });
  const rows = middles.map((cost) => [cost.name, ...figures(cost), ((middles[0]?.cpu ?? 0) / cost.cpu).toFixed(1)]);
  printTable(`A million lines, one core, median of ${ROUNDS}`, ['', ...FIGURES, 'times as fast'], rows);
}

async function atScale(folder: string, dns: DnsServer): Promise<void> {
  const log = join(folder, 'access.log');
  const command = [process.execPath, CLI, 'audit', '-c', policyFile(folder, 'plain.yaml', dns), '--json', log];
  const samples: Sample[] = [USUAL, 90].flatMap((crawlers) =>
    [1, 10].map((millions) => ({ lines: millions * MILLION, crawlers, days: 4 * millions })),
  );
  const rows: string[][] = [];
  for (const sample of samples) {
    writeSampleLog(log, sample);
    rows.push([`${sample.lines / MILLION} million, ${sample.crawlers}% crawlers`, ...figures(await costOf(command))]);
  }
  printTable('Longer logs', ['', ...FIGURES], rows);
}

/** The difference is far below the noise of two load tests, so the tallies' own work is timed and set against one. */
async function tallyCost(folder: string, dns: DnsServer): Promise<void> {
  const [originPort, port] = [await freePort(), await freePort()];
  const output = join(folder, 'output');
  const serve = `require('node:http').createServer((_, response) => response.end('ok')).listen(${originPort}, '127.0.0.1')`;
  const origin = await launch({ command: [process.execPath, '-e', serve], port: originPort, core: CORES.load, output });
  const policy = policyFile(folder, 'serve.yaml', dns, { listen: `127.0.0.1:${port}`, upstream: origin.url });
  const gate = await launch({ command: [process.execPath, CLI, '-c', policy], port, core: CORES.server, output });
  const load = { requests: join(folder, 'requests'), connections: 32 };
  writeFileSync(load.requests, 'GET / HTTP/1.1\r\nHost: shop.example\r\nUser-Agent: Mozilla/5.0 Firefox/140.0\r\n\r\n');
  await applyLoad(gate, load, 3);
  const request = (await applyLoad(gate, load, 3)).cpu;
  await Promise.all([gate.stop(), origin.stop()]);

  const monitor = new Monitor(undefined as never);
  const before = process.cpuUsage();
  for (let visit = 0; visit < 5 * MILLION; visit++) {
    monitor.person();
    monitor.origin(200, visit % 300);
  }
  const { user, system } = process.cpuUsage(before);
  monitor.close();
  const tallies = (user + system) / (5 * MILLION);
  const row = [
    "a person's request",
    request.toFixed(1),
    tallies.toFixed(3),
    `${((tallies / request) * 100).toFixed(2)}%`,
  ];
  printTable('What tallies and metrics cost', ['', 'gate µs', 'tallies µs', 'share'], [row]);
}

/** Needs goaccess, wrk, GNU time, and 2.5 GB of temporary space. */
export async function run(): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), 'spidergate-bench-'));
  const dns = addSampleHosts(await DnsServer.start());
  try {
    for (const part of [againstGoaccess, tallyCost, atScale]) await part(folder, dns);
  } finally {
    await dns.close();
    rmSync(folder, { recursive: true });
  }
}
