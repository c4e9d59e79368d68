import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { request } from 'node:http';
import { Readable } from 'node:stream';
import { setTimeout } from 'node:timers/promises';
import fc from 'fast-check';
import { expect } from 'vitest';
import { eventually, send } from '../../support/site.ts';
import {
  ask,
  bodyOf,
  bytesOf,
  dial,
  fill,
  get,
  head,
  OK,
  post,
  rawOrigin,
  statusesIn,
  valuesOf,
} from '../../support/wire.ts';

const CHUNKED = 'Transfer-Encoding: chunked';
const WITH_TRAILER = `${head('HTTP/1.1 200 OK', 'Trailer: Digest', CHUNKED)}2\r\nok\r\n0\r\nDigest: abc\r\n\r\n`;
const STREAM = head('HTTP/1.1 200 OK', 'Content-Type: text/event-stream', CHUNKED);
const DISPOSITION = `attachment; filename="${bytesOf('报告')}\xd6\xd0.pdf"`;
const TOO_LARGE = `${head('HTTP/1.1 413 Too Large', 'Content-Length: 8')}too much`;
const complaints = (log) => log.lines.filter(({ level }) => level === 'warn' || level === 'error');

export const ANSWER_CASES = {
  'adds no header of its own, and keeps the reason phrase': async ({ raw }) => {
    const lines = [`HTTP/1.1 299 Fine ${bytesOf('好')}`, 'x-b: 1', 'X-A: 2', 'Content-Length: 2'];
    const { url } = await raw(`${head(...lines, 'Connection: X-Hop', 'X-Hop: 1', 'Keep-Alive: timeout=9')}ok`);
    expect(await ask(url, get())).toBe(`${head(...lines, 'Connection: close')}ok`);
  },

  'keeps every cookie, a redirect and a compressed body as they are': async ({ raw }) => {
    const lines = ['Set-Cookie: a=1', 'Location: http://127.0.0.1:1/x', 'Set-Cookie: b=2', 'Content-Encoding: gzip'];
    const { url } = await raw(`${head('HTTP/1.1 302 Found', ...lines, 'Content-Length: 3')}\x1f\x8b\xff`);
    const text = await ask(url, get());
    expect(valuesOf(text, 'set-cookie')).toEqual(['a=1', 'b=2']);
    expect(valuesOf(text, 'location')).toEqual(['http://127.0.0.1:1/x']);
    expect(bodyOf(text)).toBe('\x1f\x8b\xff');
  },

  'keeps the bytes of a file name, wherever Content-Length stands': async ({ raw }) => {
    const disposition = `Content-Disposition: ${DISPOSITION}`;
    for (const reply of [
      `${head('HTTP/1.1 200 OK', 'Content-Length: 2', disposition)}ok`,
      `${head('HTTP/1.1 200 OK', disposition, 'Content-Length: 2')}ok`,
      head('HTTP/1.1 200 OK', 'Content-Length: 2', disposition),
      head('HTTP/1.1 200 OK', CHUNKED, disposition),
      head('HTTP/1.1 204 No Content', disposition),
    ]) {
      const { url } = await raw(reply);
      expect(valuesOf(await dial(url, get()).hears('\r\n\r\n'), 'content-disposition')).toEqual([DISPOSITION]);
    }
  },

  'passes trailers on': async ({ raw }) => {
    const text = await ask((await raw(WITH_TRAILER)).url, get());
    expect(valuesOf(text, 'trailer')).toEqual(['Digest']);
    expect(bodyOf(text)).toBe('2\r\nok\r\n0\r\nDigest: abc\r\n\r\n');
  },

  'survives a Trailer header where no chunks can follow': async ({ raw }) => {
    expect(bodyOf(await dial((await raw(WITH_TRAILER)).url, head('GET / HTTP/1.0')).closed)).toBe('ok');
    for (const [method, status, framing] of [
      ['HEAD', 200, CHUNKED],
      ['GET', 304, 'ETag: "1"'],
      ['GET', 200, 'Content-Length: 0'],
    ]) {
      const { url } = await raw(head(`HTTP/1.1 ${status} X`, 'Trailer: Digest', framing));
      expect(statusesIn(await ask(url, head(`${method} / HTTP/1.1`, 'Host: a')))).toEqual([status]);
    }
  },

  'keeps the length in an answer to HEAD and in a 304': async ({ raw }) => {
    for (const [method, status] of [
      ['HEAD', 200],
      ['GET', 304],
    ]) {
      const { url, log } = await raw(head(`HTTP/1.1 ${status} X`, 'Content-Length: 1234'));
      const client = dial(url, head(`${method} / HTTP/1.1`, 'Host: a').repeat(2));
      await eventually(() => expect(statusesIn(client.text)).toEqual([status, status]));
      expect(valuesOf(client.text, 'content-length')).toEqual(['1234']);
      expect(complaints(log)).toEqual([]);
    }
  },

  'passes a 503 on, and asks only once': async ({ raw }) => {
    const { url, origin } = await raw(head('HTTP/1.1 503 Busy', 'Retry-After: 1', 'Content-Length: 0'));
    expect(await send(url)).toMatchObject({ status: 503, headers: { 'retry-after': '1' } });
    expect(origin.heads).toHaveLength(1);
  },

  'passes 1xx answers on, but not to HTTP/1.0': async ({ raw }) => {
    const hints = head('HTTP/1.1 103 Early Hints', 'Link: </a.css>; rel=preload');
    const { url } = await raw(head('HTTP/1.1 102 Processing') + hints + OK);
    const text = await ask(url, get());
    expect(statusesIn(text)).toEqual([102, 103, 200]);
    expect(text).toContain(hints);
    expect(statusesIn(await dial(url, head('GET / HTTP/1.0')).closed)).toEqual([200]);
  },

  'skips a 100 Continue that the origin sends unasked, but not one in a body': async ({ raw }) => {
    const proceed = head('HTTP/1.1 100 Continue');
    const { url, origin } = await raw(proceed + head('HTTP/1.1 200 OK', `Content-Length: ${proceed.length}`));
    const client = dial(url, `${post(4)}body`);
    expect(statusesIn(await client.hears('200 OK'))).toEqual([200]);
    origin.wires[0].say(proceed);
    expect(bodyOf(await client.hears('Continue'))).toBe(proceed);
  },

  'passes a body that ends with its connection': async ({ raw }) => {
    const { url } = await raw((wire) => wire.say(`${head('HTTP/1.0 200 OK')}all of it`).socket.end());
    expect((await send(url)).text).toBe('all of it');
  },

  'passes a large answer whole, with a length or without': async ({ site }) => {
    const body = randomBytes(4 << 20).toString('hex');
    const { url } = await site((request, response) => {
      if (request.url === '/chunked') response.write('');
      response.end(body);
    });
    for (const path of ['/', '/chunked']) expect((await send(url, { path })).text === body).toBe(true);
  },

  'keeps every byte of bodies that flow both ways in uneven pieces, to readers that pause': async ({ site }) => {
    const { url } = await site((incoming, response) => incoming.pipe(response));
    const sizes = fc.sample(fc.integer({ min: 1, max: 200_000 }), { seed: 7, numRuns: 120 });
    const echo = async () => {
      const pieces = sizes.map((size) => randomBytes(size));
      const upload = Readable.from(pieces).pipe(request(url, { method: 'POST', agent: false }));
      const received = [];
      for await (const chunk of (await once(upload, 'response'))[0]) {
        if (received.push(chunk) % 8 === 0) await setTimeout(2);
      }
      return Buffer.concat(received).equals(Buffer.concat(pieces));
    };
    expect(await Promise.all([echo(), echo(), echo()])).toEqual([true, true, true]);
  },

  'holds an answer back while the client does not read': async ({ raw }) => {
    const { url, origin } = await raw(head('HTTP/1.1 200 OK', `Content-Length: ${1 << 30}`));
    dial(url, get()).socket.pause();
    await origin.asked();
    expect(await fill(origin.wires[0].socket, 256 << 20)).toBeLessThan(128 << 20);
  },

  "sends an event stream's head and each event at once, and outlasts timeouts.origin": async ({ raw }) => {
    const { url, origin } = await raw((wire) => origin.heads.length === 1 && wire.say(STREAM), {
      timeouts: { origin: '500ms' },
    });
    const client = dial(url, get());
    await client.hears('text/event-stream');
    expect((await send(url)).status).toBe(504);
    origin.wires[0].say('9\r\ndata: 1\n\n\r\n');
    await client.hears('data: 1');
  },

  'aborts the origin when the client closes a stream, and logs no error': async ({ raw }) => {
    const { url, origin, log } = await raw(STREAM);
    const client = dial(url, get());
    await client.hears('text/event-stream');
    client.socket.destroy();
    await origin.allClosed();
    expect(complaints(log)).toEqual([]);
  },

  'aborts the origin when the client leaves before the answer or during its upload': async ({ raw }) => {
    const { url, origin, log } = await raw(() => {});
    const clients = [dial(url, get()), dial(url, `${post(100)}part`), dial(url, get() + get('/pipelined'))];
    await origin.asked(3);
    for (const { socket } of clients) socket.destroy();
    await origin.allClosed();
    expect(origin.heads).toHaveLength(3);
    expect(complaints(log)).toEqual([]);
  },

  'holds 300 streams open at once': async ({ raw }) => {
    const { url } = await raw(STREAM);
    const clients = Array.from({ length: 300 }, () => dial(url, get()));
    await eventually(() => expect(clients.filter(({ text }) => text.includes('200 OK'))).toHaveLength(300));
  },

  'passes on an answer that comes before the upload ends, and reads the rest off': async ({ raw }) => {
    const { url } = await raw((wire) =>
      wire.text.startsWith('POST') ? wire.say(TOO_LARGE).socket.pause() : wire.say(OK),
    );
    const client = dial(url, post(32 << 20) + '.'.repeat(32 << 20) + get());
    expect(statusesIn(await client.hears('\r\n\r\nok'))).toEqual([413, 200]);
  },

  'passes on the refusal of an origin that hangs up on an upload': async ({ raw }) => {
    const { url } = await raw((wire) => wire.socket.write(TOO_LARGE, () => wire.socket.destroy()));
    for (let round = 0; round < 10; round++) {
      expect(statusesIn(await dial(url, post(4 << 20) + '.'.repeat(4 << 20)).hears('\r\n\r\n'))).toEqual([413]);
    }
  },

  "marks the answer of a rule's own upstream private": async ({ raw }) => {
    const shared = ['CDN-Cache-Control: max-age=9', 'Surrogate-Control: max-age=9', 'X-Accel-Expires: 9'];
    for (const [sent, expected] of [
      ['public, s-maxage=600', 'private'],
      ['No-Store', 'private, no-store'],
    ]) {
      const own = await rawOrigin(head('HTTP/1.1 204 X', `cache-control: ${sent}`, ...shared));
      const { url } = await raw(OK, { rules: [{ when: { path: '/own' }, action: 'allow', upstream: own.url }] });
      const text = await ask(url, get('/own'));
      expect(text.match(/.*(cache-control|surrogate-control|expires).*/gi)).toEqual([`Cache-Control: ${expected}`]);
      expect(valuesOf(await ask(url, get()), 'cache-control')).toEqual([]);
    }
  },
};
