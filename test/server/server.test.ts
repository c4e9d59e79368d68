import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { Agent, get } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { corpusPath, corpusRows, describeWithCorpora } from '../support/needs.ts';
import {
  BAIDU,
  BROWSER,
  eventually,
  FAKE,
  GOOGLE,
  REAL_BAIDU,
  REAL_GOOGLE,
  startGate,
  startOrigin,
  tempDir,
} from '../support/site.ts';

function raw(url, head) {
  const socket = connect(new URL(url).port, '127.0.0.1');
  socket.write(`${head.join('\r\n')}\r\nConnection: close\r\n\r\n`, 'latin1');
  return socket;
}
const exchange = async (url, head) => Buffer.concat(await raw(url, head).toArray()).toString();

afterEach(() => vi.useRealTimers());

describe('the server', () => {
  it('writes one line for each crawler visit and refusal, and none for a person', async () => {
    const { visit, log } = await startGate({
      paces: { polite: { interval: '1h' } },
      rules: [{ name: 'closed', when: { path: '/closed' }, action: 'deny' }],
    });
    await visit(BROWSER, FAKE);
    await visit(BAIDU, REAL_BAIDU);
    await visit(BAIDU, REAL_BAIDU);
    await visit(BAIDU, FAKE);
    await visit(BROWSER, FAKE, { path: '/closed' });
    const real = {
      address: REAL_BAIDU,
      crawler: 'baiduspider',
      identity: 'verified',
      reason: 'dns-confirmed',
      action: 'pace',
      wait: 0,
    };
    expect(log.visits()).toMatchObject([
      {
        ...real,
        rule: expect.stringMatching(/^builtin:/),
        status: 200,
        bytes: 2,
        method: 'GET',
        url: '/',
        userAgent: BAIDU,
      },
      { ...real, status: 503 },
      { address: FAKE, crawler: 'baiduspider', identity: 'spoofed', reason: 'no-ptr', action: 'deny', status: 403 },
      { address: FAKE, identity: 'anonymous', rule: 'closed', action: 'deny', status: 403 },
    ]);
  });

  it.each([
    ['all', 2],
    ['none', 0],
  ])('with log.visits %s writes %i lines', async (visits, lines) => {
    const { visit, log } = await startGate({ log: { visits } });
    await visit(BROWSER, FAKE);
    await visit(BAIDU, FAKE);
    expect(log.visits()).toHaveLength(lines);
  });

  it("explains the refusal of Baidu's own curl test, and lets no cache keep it", async () => {
    const { status, text, headers } = await (await startGate()).visit(BAIDU);
    expect([status, headers['cache-control']]).toEqual([403, 'no-store']);
    expect(text).toMatch(/local-request.*curl -A Baiduspider/s);
  });

  it('defers a claim whose address is hidden and says what to fix, but lets people in', async () => {
    const { visit, url } = await startGate({ trustedProxies: [] });
    expect(await visit(BAIDU, REAL_BAIDU)).toMatchObject({
      status: 503,
      headers: { 'retry-after': '60' },
      text: expect.stringContaining('trustedProxies'),
    });
    expect((await visit(BROWSER, 'fe80::1')).status).toBe(200);
    // What a bare proxy_pass of nginx sends.
    expect(await exchange(url, ['GET / HTTP/1.0', `User-Agent: ${BAIDU}`])).toMatch(/^HTTP\/1.1 503/);
  });

  it('listens on a Unix socket', async () => {
    const { visit } = await startGate({ listen: `unix:${join(tempDir(), 'gate.sock')}`, trustedProxies: ['unix'] });
    const statuses = [
      await visit(BAIDU, REAL_BAIDU),
      await visit(BAIDU, FAKE),
      await visit(BAIDU, 'unix:'),
      await visit(BROWSER, 'unix:'),
    ];
    expect(statuses.map(({ status }) => status)).toEqual([200, 403, 503, 200]);
  });

  it('judges every User-Agent header, and refuses two Hosts', async () => {
    const { url, origin } = await startGate();
    const start = ['GET / HTTP/1.1', 'Host: a.example', `X-Forwarded-For: ${FAKE}`];
    expect(await exchange(url, [...start, 'User-Agent: I like', 'user-agent: Baiduspider'])).toMatch(/^HTTP\/1.1 403/);
    expect(await exchange(url, [...start, 'HOST: b.example'])).toMatch(/^HTTP\/1.1 400/);
    expect(await exchange(url, [...start, ...Array(1500).fill('A: b'), 'User-Agent: Baiduspider'])).toMatch(
      /^HTTP\/1.1 4/,
    );
    expect(origin.seen).toEqual([]);
  });

  it('in observe mode decides, logs and marks, but holds nobody back', async () => {
    const { visit, origin, log } = await startGate({ mode: 'observe', paces: { polite: { interval: '1h' } } });
    for (const from of [REAL_BAIDU, REAL_BAIDU, FAKE]) expect((await visit(BAIDU, from)).status).toBe(200);
    expect(origin.seen.map(({ headers }) => headers['x-spidergate-identity'])).toEqual([
      'verified',
      'verified',
      'spoofed',
    ]);
    expect(log.visits().at(-1)).toMatchObject({ action: 'deny', status: 200, mode: 'observe' });
  });

  it("picks the rule's upstream, then the host's, then the site's", async () => {
    const [blog, prerender] = await Promise.all(
      ['blog', 'prerender'].map((name) => startOrigin((_, response) => response.end(name))),
    );
    const policy = {
      hosts: { 'blog.example': blog.url },
      rules: [{ when: { crawler: 'googlebot' }, action: 'allow', upstream: prerender.url }],
    };
    const { visit, reload } = await startGate(policy);
    expect((await visit(BROWSER, FAKE, { headers: { Host: 'Blog.Example:80' } })).text).toBe('blog');
    expect((await visit(BROWSER, FAKE, { path: 'http://blog.example/x' })).text).toBe('blog');
    expect((await visit(BROWSER, FAKE)).text).toBe('ok');
    expect(await visit(GOOGLE, REAL_GOOGLE)).toMatchObject({
      text: 'prerender',
      headers: { 'cache-control': 'private' },
    });
    expect((await visit(GOOGLE, REAL_GOOGLE, { path: '/robots.txt' })).text).toBe('ok');
    reload({ ...policy, upstream: undefined });
    expect((await visit(BROWSER, FAKE)).status).toBe(421);
  });

  it("does not hold Google's ad crawlers to the * group of robots.txt", async () => {
    const file = join(
      tempDir({ 'robots.txt': 'User-agent: *\nDisallow: /\n\nUser-agent: APIs-Google\nDisallow: /' }),
      'robots.txt',
    );
    const { visit, dns } = await startGate({ robots: { mode: 'enforce', file } });
    dns.host('66.249.90.1', 'rate-limited-proxy-66-249-90-1.google.com');
    const statuses = [];
    for (const agent of ['AdsBot-Google', 'AdsBot-Google-Mobile', 'Mediapartners-Google', 'APIs-Google'])
      statuses.push((await visit(agent, '66.249.90.1')).status);
    expect([...statuses, (await visit(GOOGLE, REAL_GOOGLE)).status]).toEqual([200, 200, 200, 403, 403]);
  });

  it('answers a question of nginx about a request that had no Host', async () => {
    const { url } = await startGate({ forwardAuth: 'nginx' });
    expect(await exchange(url, ['GET / HTTP/1.1', 'X-Original-URI: /', 'X-Original-Method: GET'])).toMatch(
      /^HTTP\/1.1 200/,
    );
  });

  it('forwards nothing for a client that hangs up during its check', async () => {
    const { url, dns, site, origin, log } = await startGate({ dns: { timeout: '1s' } });
    dns.fail(REAL_BAIDU, 'silence');
    const socket = raw(url, ['GET / HTTP/1.1', 'Host: a', `User-Agent: ${BAIDU}`, `X-Forwarded-For: ${REAL_BAIDU}`]);
    await eventually(() => expect(dns.queries).not.toEqual([]));
    socket.destroy();
    await eventually(() => expect(log.visits()).toMatchObject([{ address: REAL_BAIDU, status: 0 }]));
    expect([origin.seen, site.gate.pacer.stats().holding]).toEqual([[], 0]);
  });
});

describe('the tarpit', () => {
  const tarpit = (settings) =>
    startGate({ tarpit: settings, rules: [{ when: { identity: 'spoofed' }, action: 'tarpit' }] });
  const enter = async (url) =>
    (await once(get(url, { headers: { 'User-Agent': BAIDU, 'X-Forwarded-For': FAKE } }), 'response'))[0];

  it('dribbles its 403 out over its duration', async () => {
    const { url, site } = await tarpit({ duration: '30s' });
    vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
    const response = await enter(url);
    expect([response.statusCode, response.headers['cache-control']]).toEqual([403, 'no-store']);
    const pieces = response.iterator();
    let text = String((await pieces.next()).value);
    for (let second = 5; second <= 30; second += 5) {
      expect(site.tarpitted()).toBe(1);
      vi.advanceTimersByTime(5000);
      text += (await pieces.next()).value;
    }
    expect([site.tarpitted(), text.length]).toEqual([0, Number(response.headers['content-length'])]);
  });

  it('refuses at once when full, and has room again when a client leaves', async () => {
    const { url, site, visit } = await tarpit({ duration: '1h', max: 2 });
    const [first, second] = [await enter(url), await enter(url)];
    expect((await visit(BAIDU, FAKE)).status).toBe(403);
    first.destroy();
    await eventually(() => expect(site.tarpitted()).toBe(1));
    await site.close();
    expect(Buffer.concat(await second.toArray()).toString()).toMatch(/^Forbidden.*address\.\n$/s);
  });
});

describeWithCorpora('a real access log, replayed', () => {
  it('gives each crawler its verdicts, refuses no browser and changes no target', { timeout: 180_000 }, async () => {
    const { dns, visit, origin, log } = await startGate({
      paces: { polite: { interval: '0s' } },
      dns: { timeout: '10s' },
    });
    for (const [ip, name] of corpusRows('dns/log-hosts.tsv')) dns.host(ip, name);
    const agent = new Agent({ keepAlive: true });
    const passed = [];
    const lines = readFileSync(corpusPath('logs/apache-blog-2015.log'), 'latin1').trimEnd().split('\n');
    for (const line of lines) {
      const [, from, method, path, userAgent] = /^(\S+) .*?"(\S+) (\S+) [^"]*" \d+ \S+ ".*" "(.*?)"?$/.exec(line);
      const { status } = await visit(userAgent, from, { method, path, agent });
      if (status === 200) passed.push(`${method} ${path}`);
      else expect(userAgent).toMatch(/bot|spider|crawl|slurp|google|yandex/i);
    }
    agent.destroy();
    const counts = {};
    for (const { crawler, identity } of log.visits())
      counts[crawler] = { ...counts[crawler], [identity]: (counts[crawler]?.[identity] ?? 0) + 1 };
    expect(lines).toHaveLength(10_000);
    expect([counts.baiduspider, counts.sogou, counts.googlebot]).toEqual([
      { verified: 83, spoofed: 1 },
      { verified: 18 },
      { verified: 539, spoofed: 4 },
    ]);
    expect(counts.undefined).toBeUndefined();
    expect(origin.seen.map(({ method, url }) => `${method} ${url}`)).toEqual(passed);
  });
});
