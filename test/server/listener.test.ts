import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { eventually, FAKE, GOOGLE, send, startGate, tempDir } from '../support/site.ts';
import {
  ask,
  bodyOf,
  dial,
  fill,
  get,
  head,
  OK,
  post,
  rawOrigin,
  SWITCHED,
  statusesIn,
  UPGRADE,
  valuesOf,
} from '../support/wire.ts';

const ONE_SLOT = { paces: { one: { concurrency: 1, maxWait: '10s' } }, rules: [{ action: 'pace', pace: 'one' }] };
const CHUNKED = head('POST / HTTP/1.1', 'Host: a', 'Transfer-Encoding: chunked');

async function start(reply, policy = {}) {
  const origin = await rawOrigin(reply);
  return { ...(await startGate({ upstream: origin.url, ...policy })), origin };
}

const slotIsFree = (site) => eventually(() => expect(site.gate.pacer.stats().holding).toBe(0));

describe('requests that cannot be served', () => {
  it.each([
    ['garbage', 400, '\x16\x03\x01 not http\r\n\r\n'],
    ['a length beside chunks', 400, `${post(5, 'Transfer-Encoding: chunked')}0\r\n\r\n${get('/hidden')}`],
    ['two lengths', 400, `${post(1, 'Content-Length: 2')}ab`],
    ['a negative length', 400, post(-1)],
    ['a folded header', 400, get('/', 'X: a', ' b')],
    ['a space before the colon', 400, get('/', 'Content-Length : 1')],
    ['a bad chunk', 400, `${CHUNKED}zz\r\n`],
    ['no Host', 400, head('GET / HTTP/1.1', 'Connection: close')],
    ['a target that is no path', 400, head('GET *x HTTP/1.1', 'Host: a', 'Connection: close')],
    ['oversized headers', 431, get('/', `Cookie: ${'a'.repeat(500_000)}`)],
    ['an unknown expectation', 417, get('/', 'Expect: wonders', 'Connection: close')],
    ['CONNECT', 501, head('CONNECT 127.0.0.1:1 HTTP/1.1', 'Host: 127.0.0.1:1')],
  ])('%s gets %i', async (_, status, text) => {
    const { url, origin, site } = await start(OK, ONE_SLOT);
    const answer = await dial(url, text).closed;
    expect([statusesIn(answer), valuesOf(answer, 'cache-control')]).toEqual([[status], ['no-store']]);
    expect(origin.heads).toEqual([]);
    await slotIsFree(site);
    expect((await send(url)).text).toBe('ok');
  });

  it("says why Node's parser refuses a target with bare bytes outside ASCII", async () => {
    expect(await ask((await start()).url, get('/?q=\xd6\xd0'))).toMatch(/^HTTP\/1.1 400.*percent-encoded/s);
  });

  it('answers a sound request before the garbage behind it', async () => {
    const { url } = await start();
    expect(statusesIn(await dial(url, `${get()}\x00\r\n`).closed)).toEqual([200, 400]);
    expect(statusesIn(await dial(url, `${get() + get()}\x00\r\n`).closed)).toEqual([200, 200, 400]);
  });

  it('takes headers of 60 KB both ways', async () => {
    const big = `X-Big: ${'a'.repeat(60_000)}`;
    const { url, origin } = await start(head('HTTP/1.1 204 X', big));
    expect(await ask(url, get('/', big))).toContain(big);
    expect(origin.heads[0]).toContain(big);
  });

  it('does not ask a refused client for its body', async () => {
    const { url } = await start();
    const request = post(4, 'Expect: 100-continue', `User-Agent: ${GOOGLE}`, `X-Forwarded-For: ${FAKE}`);
    expect(statusesIn(await dial(url, request).closed)).toEqual([403]);
  });

  it('closes a connection with more than 1000 pipelined requests waiting', async () => {
    const { url, origin } = await start(() => {});
    expect(await dial(url, get().repeat(1002)).closed).toBe('');
    expect(origin.heads.length).toBeLessThan(2);
  });

  it('drops connections past limits.connections, and says so', async () => {
    const { url, log } = await start(OK, { limits: { connections: 1 } });
    await dial(url, get()).hears('ok');
    expect(await dial(url, get()).closed).toBe('');
    expect(log.lines).toMatchObject([{ level: 'warn', limit: 1 }]);
  });
});

describe('slow clients', () => {
  it('answers 408 to headers that trickle in, or never come', async () => {
    const { url } = await start(OK, { timeouts: { headers: '200ms' } });
    const [silent, slow] = [dial(url), dial(url, 'GET / HTTP/1.1\r\n')];
    const trickle = setInterval(() => slow.say('X: 1\r\n'), 20);
    const answers = await Promise.all([silent.closed, slow.closed]).finally(() => clearInterval(trickle));
    expect(answers.map(statusesIn)).toEqual([[408], [408]]);
  });

  it('answers 408 to a body that stops, and frees the origin and the slot', async () => {
    const { url, origin, site } = await start(() => {}, { ...ONE_SLOT, timeouts: { client: '200ms' } });
    expect(statusesIn(await dial(url, `${post(100)}part`).closed)).toEqual([408]);
    await origin.allClosed();
    await slotIsFree(site);
  });

  it('cuts a client that stops reading, and frees the origin and the slot', async () => {
    const reply = head('HTTP/1.1 200 OK', `Content-Length: ${1 << 30}`);
    const { url, origin, site } = await start(reply, { ...ONE_SLOT, timeouts: { client: '200ms' } });
    dial(url, get()).socket.pause();
    await origin.asked();
    expect(await fill(origin.wires[0].socket, 256 << 20)).toBeLessThan(128 << 20);
    await origin.allClosed();
    await slotIsFree(site);
  });

  it('cuts a client that goes on sending a body after its answer', async () => {
    const { url } = await start(OK, { timeouts: { idle: '200ms' } });
    const client = dial(url, post(1 << 30));
    const trickle = setInterval(() => client.say('.'), 20);
    expect(statusesIn(await client.closed.finally(() => clearInterval(trickle)))).toEqual([200]);
  });

  it('closes an idle connection, but none that waits for the origin, and no quiet WebSocket', async () => {
    const reply = (wire) => wire.say(/upgrade/i.test(wire.text) ? SWITCHED : wire.text.includes('/slow') ? '' : OK);
    const { url, origin } = await start(reply, { timeouts: { idle: '300ms', client: '300ms' } });
    const [waiting, tunnel] = [dial(url, get('/slow')), dial(url, get('/', ...UPGRADE))];
    await origin.asked(2);
    for (let round = 0; round < 2; round++) expect(bodyOf(await dial(url, get()).closed)).toBe('ok');
    expect([waiting.socket.destroyed, tunnel.socket.destroyed]).toEqual([false, false]);
  });

  it('takes new time-outs from a reload', async () => {
    const { url, origin, reload } = await start();
    const client = dial(url, get());
    await client.hears('ok');
    reload({ upstream: origin.url, timeouts: { idle: '100ms' } });
    expect(statusesIn(await client.closed)).toEqual([200]);
  });
});

describe('stopping', () => {
  it('closes idle connections, and lets a request finish', async () => {
    const { url, origin, site } = await start(() => {}, { timeouts: { drain: '60s' } });
    const [idle, busy] = [dial(url), dial(url, get())];
    await origin.asked();
    const stopped = site.close();
    await idle.closed;
    await expect(send(url)).rejects.toMatchObject({ code: 'ECONNREFUSED' });
    origin.wires[0].say(OK);
    expect(await busy.closed).toMatch(/Connection: close\r\n\r\nok$/);
    await stopped;
  });

  it('cuts streams and WebSockets after timeouts.drain, and logs them', async () => {
    const reply = (wire) => wire.say(/upgrade/i.test(wire.text) ? SWITCHED : head('HTTP/1.1 200 OK'));
    const { url, origin, site, log } = await start(reply, { timeouts: { drain: '100ms' }, log: { visits: 'all' } });
    const clients = [dial(url, get()), dial(url, get('/', ...UPGRADE))];
    for (const client of clients) await client.hears('\r\n\r\n');
    await site.close();
    expect(
      log
        .visits()
        .map(({ status }) => status)
        .sort(),
    ).toEqual([101, 200]);
    await Promise.all([origin.allClosed(), ...clients.map(({ closed }) => closed)]);
  });
});

describe('where it listens', () => {
  it('replaces the socket file of a dead process, and removes its own', async () => {
    const path = join(tempDir(), 'gate.sock');
    const script = 'net.createServer().listen(process.argv[1], () => process.kill(process.pid, "SIGKILL"))';
    expect(() => execFileSync(process.execPath, ['-e', script, path])).toThrow();
    expect(existsSync(path)).toBe(true);
    const { url, site } = await start(OK, { listen: `unix:${path}` });
    expect((await send(url)).text).toBe('ok');
    await site.close();
    expect(existsSync(path)).toBe(false);
  });

  it('leaves a port in use, a live socket and an ordinary file alone', async () => {
    const folder = tempDir({ notes: 'mine' });
    const [tcp, unix] = [await start(), await start(OK, { listen: `unix:${join(folder, 'live')}` })];
    for (const listen of [new URL(tcp.url).host, unix.url, `unix:${join(folder, 'notes')}`]) {
      await expect(start(OK, { listen })).rejects.toThrow(`cannot listen on ${listen}: it is already in use`);
    }
    expect([(await send(unix.url)).text, readFileSync(join(folder, 'notes'), 'utf8')]).toEqual(['ok', 'mine']);
  });

  it('survives clients that reset at any point', async () => {
    const { url } = await start();
    for (const text of ['', 'GET / HT', get(), get('/', ...UPGRADE), `${post(9)}part`]) {
      const { socket } = dial(url, text);
      await once(socket, 'connect');
      socket.resetAndDestroy();
    }
    expect((await send(url)).text).toBe('ok');
  });
});
