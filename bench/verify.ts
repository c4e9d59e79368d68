import { spawn } from 'node:child_process';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { DnsServer } from '../examples/demo/dns-server.ts';
import { addressOf } from '../src/net/address.ts';
import { CLI } from './support/programs.ts';
import { printTable } from './support/table.ts';

/** 198.18.0.0, the start of the range that is set aside for benchmarks. */
const FIRST = 0xc6_12_00_00;
const SIZES = [1, 1000, 100_000];
/** In milliseconds: a resolver that is near, and has the answers in its cache. */
const LATENCY = 5;

/** Makes the program say what it used as it ends. */
const METER = `data:text/javascript,import { writeSync } from 'node:fs';
  process.on('exit', () => writeSync(3, JSON.stringify(process.resourceUsage())));`;

/** The script that people write for this job: both steps, one address after another, and no other check. */
const PLAIN_LOOP = `
  import { Resolver } from 'node:dns/promises';
  import { createInterface } from 'node:readline';
  const dns = new Resolver();
  dns.setServers([process.env.SPIDERGATE_DNS_SERVERS]);
  for await (const ip of createInterface(process.stdin)) {
    const [name = ''] = await dns.resolvePtr(ip.split('.').reverse().join('.') + '.in-addr.arpa').catch(() => []);
    const real = name.endsWith('.baidu.com') && (await dns.resolve4(name).catch(() => [])).includes(ip);
    console.log(real ? 'verified' : 'no', ip);
  }`;

const PROGRAMS = { 'spidergate verify': [CLI, 'verify'], 'a plain loop': ['--input-type=module', '-e', PLAIN_LOOP] };

/** Passes questions on to `dns`, late. */
async function startRelay(dns: DnsServer, delay: number): Promise<{ address: string; close(): void }> {
  const port = Number(dns.address.split(':')[1]);
  const socket = createSocket({ type: 'udp4', recvBufferSize: 4 << 20 });
  const askers = new Map<number, number>();
  socket.on('message', (message, from) => {
    const id = message.readUInt16BE();
    if (from.port === port) return socket.send(message, askers.get(id), '127.0.0.1');
    askers.set(id, from.port);
    setTimeout(() => socket.send(message, port, '127.0.0.1'), delay);
  });
  await once(socket.bind(0, '127.0.0.1'), 'listening');
  return { address: `127.0.0.1:${socket.address().port}`, close: () => socket.close() };
}

async function measure(args: string[], server: string, addresses: string[]): Promise<(string | number)[]> {
  const started = performance.now();
  const child = spawn(process.execPath, ['--import', METER, ...args], {
    env: { ...process.env, SPIDERGATE_DNS_SERVERS: server, SPIDERGATE_FETCH_FEEDS: 'false' },
    stdio: ['pipe', 'pipe', 'ignore', 'pipe'],
  });
  const [output, meter] = [1, 3].map((fd) => text(child.stdio[fd] as Readable)) as [Promise<string>, Promise<string>];
  child.stdin?.end(addresses.join('\n'));
  await once(child, 'close');
  const seconds = (performance.now() - started) / 1000;
  const verified = (await output).match(/^verified/gm)?.length;
  if (verified !== Math.ceil(addresses.length / 2)) throw new Error(`${verified} of ${addresses.length} were verified`);
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(await meter);
  return [seconds.toFixed(2), ((userCPUTime + systemCPUTime) / 1e6).toFixed(2), Math.round(maxRSS / 1024)];
}

export async function run(): Promise<void> {
  const dns = await DnsServer.start();
  const addresses = Array.from({ length: Math.max(...SIZES) }, (_, i) => addressOf(FIRST + i).text);
  for (const [i, address] of addresses.entries()) if (i % 2 === 0) dns.host(address, `spider-${i}.crawl.baidu.com`);
  const relay = await startRelay(dns, LATENCY);
  const rows: (string | number)[][] = [];
  for (const [server, latency, sizes] of [
    [dns.address, 0, SIZES],
    [relay.address, LATENCY, [1000]],
  ] as const) {
    for (const size of sizes) {
      for (const [name, args] of Object.entries(PROGRAMS)) {
        rows.push([name, latency, size, ...(await measure(args, server, addresses.slice(0, size)))]);
      }
    }
  }
  relay.close();
  await dns.close();
  const head = ['', 'resolver ms', 'addresses', 'seconds', 'CPU seconds', 'peak MB'];
  printTable('Distinct addresses, half of them real crawlers, against a resolver on loopback', head, rows);
}
