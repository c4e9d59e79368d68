import { describe, expect, it } from 'vitest';
import { skip } from '../support/clock.ts';
import { BAIDU, BROWSER, FAKE, REAL_BAIDU, send, startGate } from '../support/site.ts';
import { setUp } from './support.ts';

const NODE = '198.51.100.80';
const FASTLY = '151.101.1.1';
const xff = (value) => ({ 'x-forwarded-for': value });
const secret = { trustedProxies: ['0.0.0.0/0'], proxySecret: { header: 'x-secret', value: 'right' } };

/** A policy, and the peer and headers with which a client's visit arrives. */
const PROXIES = {
  'a public CDN': [{}, (client) => [NODE, xff(client)]],
  'a public CDN before a listed nginx': [{}, (client) => ['127.0.0.1', xff(`${client}, ${NODE}`)]],
  Cloudflare: [{}, (client) => ['172.70.1.1', xff(client)]],
  "Docker's port proxy": [{}, () => ['172.17.0.1', {}]],
  'nginx with HTTP/1.1 and no X-Forwarded-For': [{}, () => ['127.0.0.1', {}]],
  'a Unix socket': [{}, (client) => [undefined, xff(client)]],
  'a mistyped secret': [secret, (client) => [NODE, { ...xff(client), 'x-secret': 'wrong' }]],
  "Fastly's shield": [{ trustedProxies: ['fastly'] }, (client) => [FASTLY, xff(`${client}, 151.101.2.2`)]],
};

function people(decide, count, arrival, userAgents = count) {
  for (let i = 0; i < count; i++) decide(`${BROWSER} ${i % userAgents}`, ...arrival(`192.0.2.${i % 250}`));
}
const direct = (client) => [client, {}];
const [, viaCdn] = PROXIES['a public CDN'];

it.each(Object.entries(PROXIES))(
  'goes blind behind %s, and then refuses and verifies nobody',
  async (_, [policy, arrival]) => {
    const { gate, decide, verdict, log } = await setUp(policy);
    people(decide, 29, arrival, 5);
    expect(gate.health().blind).toBeUndefined();
    for (const client of [REAL_BAIDU, FAKE])
      expect(await verdict(BAIDU, ...arrival(client))).toBe('unverifiable proxy-unlisted');
    expect(decide(BAIDU, ...arrival(REAL_BAIDU)).pace).toMatchObject({
      concurrency: undefined,
      interval: 0,
      total: { concurrency: 8 },
    });
    expect([await verdict(BAIDU, REAL_BAIDU), await verdict(BAIDU, FAKE)]).toEqual([
      'verified dns-confirmed',
      'spoofed no-ptr',
    ]);
    expect(log.lines).toMatchObject([
      { level: 'error', msg: expect.stringMatching(/blind.*(trustedProxies|clientIpHeader)/) },
    ]);
    expect(JSON.stringify(log.lines)).not.toMatch(/\d+\.\d+\.\d+\.\d+/);
  },
);

describe('a gate that is not blind', () => {
  it('refuses a fake with a made-up header, however often it comes', async () => {
    const { verdict } = await setUp();
    for (let i = 0; i < 100; i++) expect(await verdict(BAIDU, FAKE, xff(REAL_BAIDU))).toBe('spoofed no-ptr');
  });

  it('stays so while most visits show their address', async () => {
    const { gate, decide } = await setUp();
    for (let i = 0; i < 200; i++) {
      decide(`Tool/${i}`, ...viaCdn(FAKE));
      people(decide, 2, direct, 1);
      expect(gate.health().blind).toBeUndefined();
    }
  });

  it('goes blind at most 12 visits later after a long time of sound visits', async () => {
    const { gate, decide } = await setUp();
    people(decide, 5006, direct);
    people(decide, 30 + 12, viaCdn);
    expect(gate.health().blind).toBe('proxy-unlisted');
  });

  it("lets no crawler's private ranges prove whoever is behind a proxy in them", async () => {
    const { decide, verdict } = await setUp({ crawlers: { acme: { userAgents: 'AcmeBot', ranges: '10.0.0.0/8' } } });
    expect(await verdict('AcmeBot', '10.0.0.5', xff(FAKE))).toBe('inconclusive address-private');
    people(decide, 30, () => ['10.0.0.9', {}]);
    expect(await verdict('AcmeBot', '10.0.0.5')).toBe('verified in-ranges');
  });
});

it.each([
  ['visits show their address', ({ decide }) => people(decide, 40, direct, 1)],
  ['the evidence is a day old', () => skip(24 * 3_600_000)],
  ['a reload lists another proxy', ({ reload }) => reload({ trustedProxies: [NODE] })],
])('sees again when %s', async (_, change) => {
  const gate = await setUp();
  people(gate.decide, 60, viaCdn);
  gate.reload({ mode: 'observe' });
  expect(await gate.verdict(BAIDU, FAKE, xff(REAL_BAIDU))).toBe('unverifiable proxy-unlisted');
  change(gate);
  expect(await gate.verdict(BAIDU, FAKE, xff(REAL_BAIDU))).toBe('spoofed no-ptr');
  expect(gate.log.lines.at(-1).msg).toMatch(/sees .* again/);
});

it('serves a blind site every crawl, and says what to fix in the metrics and the dashboard', async () => {
  const { site, visit, origin } = await startGate({ trustedProxies: [], admin: { listen: '127.0.0.1:0' } });
  const admin = async (path) => (await send(site.adminUrl, { path })).text;
  expect((await visit(BAIDU, REAL_BAIDU)).status).toBe(503);
  expect(await admin('/metrics')).toContain('spidergate_blind 0');
  for (let i = 0; i < 30; i++) await visit(`${BROWSER} ${i}`, FAKE);
  const answers = await Promise.all(Array.from({ length: 20 }, () => visit(BAIDU, REAL_BAIDU)));
  expect(answers.map(({ status }) => status)).toEqual(Array(20).fill(200));
  expect(origin.seen.at(-1).headers).toMatchObject({ 'x-spidergate-identity': 'unverifiable' });
  expect(await admin('/metrics')).toMatch(/trustedProxies.*\n.*\nspidergate_blind 1/);
  expect(JSON.parse(await admin('/report.json')).findings[0]).toMatchObject({ code: 'blind', level: 'problem' });
  expect(await admin('/')).toMatch(/The gate is blind.*trustedProxies.*网关看不到/s);
});
