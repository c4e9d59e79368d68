import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { loadPolicy } from '../../src/config/load.ts';
import { ROBOTS_LIMITS, RobotsSource } from '../../src/robots/source.ts';
import { visitOf } from '../rules/support.ts';
import * as site from '../support/site.ts';

const { eventually, recordingLog, startOrigin, tempDir } = site;
const CLOSED = 'User-agent: *\nDisallow: /private\n';
const QUICK = { refresh: '1ms' };

function open(settings, robots = {}) {
  const log = recordingLog();
  const load = (next, more) => loadPolicy({ ...next, robots: { mode: 'enforce', ...more } });
  const source = new RobotsSource(load(settings, robots), log);
  onTestFinished(() => source.close());
  const check = (host = 'a.example', verified = false) =>
    source.check(visitOf({ host, target: '/private' }), ['Googlebot'], verified);
  const answers = (answer, host) => eventually(async () => expect((await check(host))?.answer).toBe(answer));
  const warnings = () => log.lines.filter(({ level }) => level === 'warn');
  return { source, check, answers, warnings, update: (next, more) => source.update(load(next, more)) };
}

/** An origin whose answer a test can change. */
async function serving(body = CLOSED) {
  const reply = { status: 200, body, headers: {} };
  const origin = await startOrigin((_, response) => response.writeHead(reply.status, reply.headers).end(reply.body));
  return { ...origin, reply };
}

describe('from the origin', () => {
  it("fetches once, with the visit's Host, and then answers without a promise", async () => {
    const origin = await serving(`${CLOSED}Crawl-delay: 2`);
    const { check, answers } = open({ upstream: origin.url });
    await Promise.all([answers('disallowed'), answers('disallowed')]);
    expect(check()).toEqual({
      answer: 'disallowed',
      crawlDelay: 2000,
      line: { number: 2, text: 'Disallow: /private' },
    });
    expect(origin.seen).toMatchObject([{ url: '/robots.txt', headers: { host: 'a.example' } }]);
  });

  it.each(['https://a.example', 'http://a.example', 'https://www.a.example'])(
    'reads it from a site that insists on %s',
    async (home) => {
      const origin = await startOrigin(({ headers }, response) => {
        if (`${headers['x-forwarded-proto']}://${headers.host}` === home) response.end(CLOSED);
        else response.writeHead(301, { location: `${home}/robots.txt` }).end();
      });
      await open({ upstream: origin.url }).answers('disallowed');
    },
  );

  it("keeps a copy per Host, from that host's own origin", async () => {
    const main = await startOrigin(({ headers }, response) => response.end(headers.host === 'a.example' ? CLOSED : ''));
    const blog = await serving();
    const { answers } = open({ upstream: main.url, hosts: { '*.blog.example': blog.url } });
    await answers('allowed', 'a.example:1');
    await answers('disallowed', 'a.example');
    await answers('disallowed', 'x.blog.example');
    expect(blog.seen).toHaveLength(1);
  });

  it('asks nothing if the mode is off, the crawler is not bound, or the Host is no name', async () => {
    const origin = await serving();
    expect(open({ upstream: origin.url }, { mode: 'off' }).check()).toBeUndefined();
    const { source, check } = open({ upstream: origin.url });
    expect([source.check(visitOf(), []), check('a b'), check('a'.repeat(300))]).toEqual([
      undefined,
      undefined,
      undefined,
    ]);
  });

  it.each([429, 500, 503, 302])('keeps the last good copy through a %d, and warns once', async (status) => {
    const origin = await serving();
    const { check, answers, warnings } = open({ upstream: origin.url }, QUICK);
    await answers('disallowed');
    origin.reply.status = status;
    const before = origin.seen.length;
    await eventually(() => expect(check().answer === 'disallowed' && origin.seen.length > before + 3).toBe(true));
    expect(warnings()).toMatchObject([{ host: 'a.example', error: `the origin answered ${status}` }]);
  });

  it.each([401, 403, 404, 410])('takes a %d for no rules', async (status) => {
    const origin = await serving();
    const { answers } = open({ upstream: origin.url }, QUICK);
    await answers('disallowed');
    origin.reply.status = status;
    await answers('allowed');
  });

  it('refuses nothing with no copy, and does not ask again at once', async () => {
    const origin = await serving();
    origin.reply.status = 500;
    const { check, warnings } = open({ upstream: origin.url });
    expect(await check()).toBeUndefined();
    await eventually(() => expect(warnings()).toHaveLength(1));
    expect([check(), check(), origin.seen.length]).toEqual([undefined, undefined, 1]);
  });

  it('waits a second for a silent origin, and then no more', async () => {
    const origin = await startOrigin(() => {});
    const { check } = open({ upstream: origin.url });
    vi.useFakeTimers({ toFake: ['setTimeout'] });
    const first = check();
    vi.advanceTimersByTime(1000);
    vi.useRealTimers();
    expect([await first, check()]).toEqual([undefined, undefined]);
  });

  it('follows a redirect within the site only', async () => {
    const origin = await startOrigin(({ url, headers }, response) => {
      if (url === '/moved') return response.end(CLOSED);
      const location = headers.host === 'a.example' ? 'https://a.example/moved' : 'http://localhost:1/moved';
      response.writeHead(301, { location }).end();
    });
    const { check, answers, warnings } = open({ upstream: origin.url });
    await answers('disallowed');
    expect(await check('b.example')).toBeUndefined();
    await eventually(() => expect(warnings()[0].error).toContain('is not followed'));
  });

  it('reads the start of an overlong file', async () => {
    const origin = await serving(`${CLOSED}${'# filler\n'.repeat(100_000)}Allow: /private\n`);
    await open({ upstream: origin.url }).answers('disallowed');
  });

  it('limits the fetches that made-up hosts cause, and still serves a verified crawler', async () => {
    vi.useFakeTimers({ toFake: ['performance'] });
    onTestFinished(() => vi.useRealTimers());
    const origin = await serving();
    const { check } = open({ upstream: origin.url });
    const burst = Array.from({ length: 100 }, (_, i) => check(`burst${i}.example`)).filter(Boolean);
    expect(burst).toHaveLength(ROBOTS_LIMITS.fetchesAtOnce / 2);
    await Promise.all(burst);
    for (let i = 0; i < 200; i++) await check(`one${i}.example`);
    await eventually(() => expect(origin.seen).toHaveLength(ROBOTS_LIMITS.newHostsPerMinute));
    expect(check('real.example')).toBeUndefined();
    await eventually(async () => expect((await check('real.example', true))?.answer).toBe('disallowed'));
  });

  it('drops the oldest copies when they outgrow the cache', async () => {
    const origin = await serving(CLOSED.padEnd(500_000, '#'));
    const { check, answers } = open({ upstream: origin.url });
    const count = Math.ceil(ROBOTS_LIMITS.bytes / 500_000);
    for (let i = 0; i < count; i++) await answers('disallowed', `h${i}.example`);
    expect(check('h1.example')).toMatchObject({ answer: 'disallowed' });
    expect(check('h0.example')).toBeInstanceOf(Promise);
  });

  it('keeps copies across a reload, unless the origin is another', async () => {
    const [closed, opened] = [await serving(), await serving('')];
    const { check, answers, update } = open({ upstream: closed.url });
    await answers('disallowed');
    update({ upstream: closed.url }, { mode: 'observe' });
    expect(check()).toMatchObject({ answer: 'disallowed' });
    update({ upstream: opened.url });
    await answers('allowed');
    update({ upstream: opened.url }, { mode: 'off' });
    expect(check()).toBeUndefined();
  });

  it('says so if there is neither an origin nor a file', () => {
    const { check, warnings } = open({});
    expect(check()).toBeUndefined();
    expect(warnings()[0].msg).toContain('set robots.file');
  });
});

describe('from robots.file', () => {
  const saved = (content) => join(tempDir({ 'robots.txt': content }), 'robots.txt');

  it('serves every host, follows edits, and outlasts its loss', async () => {
    const file = saved('');
    const { answers, warnings, update } = open({}, { file, refresh: '5ms' });
    await answers('allowed', 'any thing');
    writeFileSync(file, CLOSED);
    await answers('disallowed');
    rmSync(file);
    await eventually(() => expect(warnings()[0].msg).toContain('the last good copy stays'));
    update({}, { file });
    await answers('disallowed');
  });

  it('is read anew at a reload', async () => {
    const file = saved(CLOSED);
    const { answers, update } = open({}, { file });
    await answers('disallowed');
    writeFileSync(file, '');
    update({}, { file });
    await answers('allowed');
  });

  it.each([
    [Buffer.from(`\ufeff${CLOSED}`, 'utf16le'), { msg: expect.stringContaining('save it as UTF-8') }],
    ['User-agent: *\nDisallow：/private', { lines: [2] }],
    ['#'.repeat(600_000), { msg: expect.stringContaining('500 KiB') }],
  ])('warns of what no crawler would read (%#)', async (content, warning) => {
    const { answers, warnings } = open({}, { file: saved(content) });
    await answers('allowed');
    expect(warnings()).toMatchObject([warning]);
  });
});

describe('in the running gate', () => {
  const { BROWSER, BAIDU, FAKE, GOOGLE, REAL_BAIDU, REAL_GOOGLE, startGate } = site;
  const start = (mode, content, more) =>
    startGate(
      { robots: { mode }, ...more },
      { handler: ({ url }, response) => response.end(url === '/robots.txt' ? content : 'ok') },
    );
  const path = '/private';

  it('enforce denies a violation, but binds neither people nor Baiduspider-ads', async () => {
    const { visit } = await start('enforce', CLOSED);
    await eventually(async () => expect((await visit(GOOGLE, REAL_GOOGLE, { path })).status).toBe(403));
    expect((await visit(GOOGLE, REAL_GOOGLE)).status).toBe(200);
    expect((await visit(BROWSER, FAKE, { path })).status).toBe(200);
    expect((await visit('Baiduspider-ads', REAL_BAIDU, { path })).status).toBe(200);
  });

  it('observe marks it in the log', async () => {
    const { visit, log } = await start('observe', CLOSED);
    await eventually(async () => {
      expect((await visit(GOOGLE, REAL_GOOGLE, { path })).status).toBe(200);
      expect(log.visits().at(-1)).toMatchObject({ robots: 'disallowed', action: 'allow' });
    });
  });

  it('enforce holds a crawler to its Crawl-delay', async () => {
    const { visit } = await start('enforce', 'User-agent: *\nCrawl-delay: 120');
    await eventually(async () => expect((await visit(GOOGLE, REAL_GOOGLE)).status).toBe(429));
    expect((await visit(GOOGLE, REAL_GOOGLE, { path: '/robots.txt' })).status).toBe(200);
  });

  it("gives a denied crawler the origin's file, unchanged", async () => {
    const { visit } = await start('enforce', CLOSED, { rules: [{ when: { kind: 'search' }, action: 'deny' }] });
    for (const from of [REAL_BAIDU, FAKE]) {
      expect(await visit(BAIDU, from, { path: '/robots.txt' })).toMatchObject({ status: 200, text: CLOSED });
    }
  });
});
