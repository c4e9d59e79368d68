import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import {
  BAIDU,
  BROWSER,
  eventually,
  FAKE,
  REAL_BAIDU,
  send,
  startGate,
  startOrigin,
  tempDir,
} from '../support/site.ts';

const TOKEN = 'a long: and sécret token';
const GUARDED = ['/', '/?view=en', '/metrics', '/report.json', '/missing'];
const basic = (pair) => `Basic ${Buffer.from(pair).toString('base64')}`;
const bearer = (token) => `Bearer ${Buffer.from(token).toString('latin1')}`;

async function startAdmin(admin = {}, policy = {}, options = {}) {
  const gate = await startGate({ ...policy, admin: { listen: '127.0.0.1:0', ...admin } }, options);
  const get = (path, headers) => send(gate.site.adminUrl, { path, headers });
  const statuses = (paths, headers) => Promise.all(paths.map(async (path) => (await get(path, headers)).status));
  return { ...gate, get, statuses };
}

describe('health checks', () => {
  it('answer anyone, and only on the admin listener', async () => {
    const { statuses, visit, origin } = await startAdmin({ token: TOKEN });
    expect(await statuses(['/healthz', '/readyz'], { Host: 'pod.example' })).toEqual([200, 200]);
    await visit(BROWSER, FAKE, { path: '/healthz' });
    expect(origin.seen).toMatchObject([{ url: '/healthz' }]);
  });

  it('say "not ready" while the gate drains', async () => {
    const held = [];
    const { site, statuses, visit } = await startAdmin(
      {},
      { timeouts: { drain: '20s' } },
      { handler: (_, response) => held.push(response) },
    );
    const answer = visit(BROWSER, FAKE);
    await eventually(() => expect(held).toHaveLength(1));
    const closed = site.close();
    expect(await statuses(['/healthz', '/readyz'])).toEqual([200, 503]);
    held[0].end();
    await Promise.all([answer, closed]);
  });
});

describe('with a token', () => {
  it.each([bearer(TOKEN), basic(`anyone:${TOKEN}`), basic(`:${TOKEN}`)])('lets in %s', async (Authorization) => {
    const { statuses } = await startAdmin({ token: TOKEN });
    expect(await statuses(GUARDED, { Authorization, Host: 'admin.example' })).toEqual([200, 200, 200, 200, 404]);
  });

  it('answers 401 to everything else', async () => {
    const { statuses, get } = await startAdmin({ token: TOKEN });
    for (const Authorization of [
      '',
      'Bearer',
      bearer(`${TOKEN}x`),
      bearer(TOKEN.slice(0, -1)),
      basic(`${TOKEN}:`),
      bearer(TOKEN).replace('Bearer', 'Other'),
    ]) {
      expect(await statuses(GUARDED, { Authorization })).toEqual(GUARDED.map(() => 401));
    }
    expect((await get('/')).headers['www-authenticate']).toMatch(/^Basic /);
  });

  it('follows a reload', async () => {
    const { statuses, reload } = await startAdmin({ token: TOKEN });
    reload({ admin: { listen: '127.0.0.1:0', token: 'another long secret token' } });
    expect(await statuses(['/'], { Authorization: bearer(TOKEN) })).toEqual([401]);
    expect(await statuses(['/'], { Authorization: bearer('another long secret token') })).toEqual([200]);
  });
});

describe('without a token', () => {
  it.each([
    [{ Host: 'localhost:9091' }, 200],
    [{ Host: '[::1]:9091' }, 200],
    [{ Host: 'rebound.example' }, 403],
    [{ Host: '127.0.0.1.rebound.example' }, 403],
    [{ 'X-Forwarded-For': FAKE }, 403],
  ])('answers %j with %i', async (headers, status) => {
    expect(await (await startAdmin()).statuses(['/', '/metrics', '/report.json'], headers)).toEqual([
      status,
      status,
      status,
    ]);
  });

  it('gives a peer on another machine only the health checks', async () => {
    const { statuses } = await startAdmin();
    const fromAfar = ({ socket }) => Object.defineProperty(socket, 'remoteAddress', { value: FAKE });
    subscribe('net.server.socket', fromAfar);
    const answers = await statuses(['/', '/metrics', '/healthz']);
    unsubscribe('net.server.socket', fromAfar);
    expect(answers).toEqual([403, 403, 200]);
  });

  it('serves a Unix socket', async () => {
    const { statuses } = await startAdmin({ listen: `unix:${join(tempDir(), 'admin.sock')}` });
    expect(await statuses(['/', '/metrics'])).toEqual([200, 200]);
  });
});

it('says why it cannot listen', async () => {
  const taken = new URL((await startOrigin()).url).host;
  await expect(startAdmin({ listen: taken })).rejects.toThrow(/already in use/);
});

it('has metrics with no label that a visitor controls', async () => {
  const feeds = [join(tempDir({ 'ips.txt': '192.0.2.0/24' }), 'ips.txt')];
  const { visit, get } = await startAdmin(
    {},
    { crawlers: { acme: { kind: 'monitor', userAgents: 'AcmeBot', feeds } } },
  );
  const odd = { path: '/marker', headers: { Host: 'marker.example' } };
  await Promise.all([
    visit(BAIDU, REAL_BAIDU),
    visit(`${BAIDU} marker`, FAKE, odd),
    visit('marker', FAKE, odd),
    visit('AcmeBot', '192.0.2.1'),
  ]);
  await eventually(async () => {
    const { text, headers } = await get('/metrics');
    expect(headers['content-type']).toMatch(/^text\/plain; version=0\.0\.4/);
    expect(text.split('\n')).toEqual(
      expect.arrayContaining([
        'spidergate_visits_total{crawler="baiduspider",identity="verified",action="pace"} 1',
        'spidergate_visits_total{crawler="baiduspider",identity="spoofed",action="deny"} 1',
        'spidergate_visits_total{crawler="none",identity="anonymous",action="allow"} 1',
        'spidergate_wait_seconds_count 1',
        'spidergate_dns_checks_total{result="confirmed"} 1',
        'spidergate_dns_checks_total{result="negative"} 1',
        'spidergate_dns_duration_seconds_count 2',
        'spidergate_origin_duration_seconds_count 3',
        'spidergate_origin_responses_total{status="2xx"} 3',
        'spidergate_log_dropped_lines_total 0',
        expect.stringMatching(/^spidergate_feed_age_seconds\{feed=".*ips\.txt"\} \d/),
      ]),
    );
    expect(text).not.toMatch(/marker|203\.0\.113/);
  });
});
