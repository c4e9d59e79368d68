import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { expect, onTestFinished } from 'vitest';
import { WebSocket, WebSocketServer } from 'ws';
import { eventually, FAKE, GOOGLE } from '../../support/site.ts';
import { bodyOf, dial, get, head, OK, post, SWITCHED, statusesIn, UPGRADE } from '../../support/wire.ts';

const H2C = ['Connection: Upgrade, HTTP2-Settings', 'Upgrade: h2c', 'HTTP2-Settings: AAMAAABk'];
const IMPOSTOR = [`User-Agent: ${GOOGLE}`, `X-Forwarded-For: ${FAKE}`];

export const UPGRADE_CASES = {
  'carries a WebSocket both ways': async ({ site }) => {
    const { url, origin } = await site();
    const accepted = once(new WebSocketServer({ server: origin.server }), 'connection');
    const client = new WebSocket(`${url.replace('http', 'ws')}/chat?a=%D6`, 'chat');
    onTestFinished(() => client.terminate());
    const [[server, request]] = await Promise.all([accepted, once(client, 'open')]);
    expect(request).toMatchObject({ url: '/chat?a=%D6', headers: { 'x-spidergate-identity': 'anonymous' } });
    expect(client.protocol).toBe('chat');
    const message = randomBytes(4 << 20);
    server.on('message', (data) => server.send(data, () => server.close(4000)));
    client.send(message);
    const [[echoed], [code]] = await Promise.all([once(client, 'message'), once(client, 'close')]);
    expect([message.equals(echoed), code]).toEqual([true, 4000]);
  },

  'keeps the bytes that come with either handshake, and sends none before the 101': async ({ raw }) => {
    const { url, origin } = await raw(() => {});
    const client = dial(url, `${get('/', ...UPGRADE)}early`);
    await origin.asked();
    expect(bodyOf(origin.wires[0].text)).toBe('');
    origin.wires[0].say(`${SWITCHED}hello`);
    expect(bodyOf(await client.hears('hello'))).toBe('hello');
    expect(bodyOf(await origin.wires[0].hears('early'))).toBe('early');
  },

  'closes a tunnel when either side ends or resets': async ({ raw }) => {
    const { url, origin } = await raw(SWITCHED);
    for (const side of [0, 1]) {
      for (const leave of ['end', 'resetAndDestroy']) {
        const client = dial(url, get('/', ...UPGRADE));
        await client.hears('101');
        const ends = [client, origin.wires.at(-1)];
        ends[side].socket[leave]();
        await eventually(() => expect(ends.map(({ socket }) => socket.destroyed)).toEqual([true, true]));
      }
    }
  },

  'refuses the WebSocket of an impostor': async ({ raw }) => {
    const { url, origin } = await raw(SWITCHED);
    expect(statusesIn(await dial(url, get('/', ...UPGRADE, ...IMPOSTOR)).closed)).toEqual([403]);
    expect(origin.heads).toEqual([]);
  },

  "passes on the origin's refusal of a WebSocket whole, and opens no tunnel": async ({ raw }) => {
    const body = 'no '.repeat(1 << 20);
    const { url, origin } = await raw(head('HTTP/1.1 401 No', `Content-Length: ${body.length}`) + body);
    const text = await dial(url, get('/', ...UPGRADE) + get('/ungated')).closed;
    expect([statusesIn(text), bodyOf(text) === body]).toEqual([[401], true]);
    expect(origin.heads).toHaveLength(1);
  },

  'aborts the origin when the client leaves before the 101': async ({ raw }) => {
    const { url, origin } = await raw(() => {});
    const client = dial(url, get('/', ...UPGRADE));
    await origin.asked();
    client.socket.end();
    await origin.allClosed();
  },

  'opens no tunnel if the origin switches to another protocol': async ({ raw }) => {
    const { url, origin } = await raw(head('HTTP/1.1 101 X', 'Connection: Upgrade', 'Upgrade: h2c'));
    expect(statusesIn(await dial(url, get('/', ...UPGRADE)).closed)).toEqual([502]);
    await origin.allClosed();
  },

  'serves a request for h2c as HTTP/1.1, and judges the next': async ({ site }) => {
    const { url, origin } = await site(async (request, response) => response.end(`<${await request.toArray()}>`));
    const client = dial(url, get('/', ...H2C));
    await client.hears('<>');
    await client.say(`${post(4, ...H2C)}body`).hears('<body>');
    await client
      .say(head('POST / HTTP/1.1', 'Host: a', 'Transfer-Encoding: chunked', ...H2C))
      .say('1\r\nc\r\n0\r\n\r\n')
      .hears('<c>');
    await client.say(get('/', 'Connection: Upgrade', 'Upgrade: websocket, h2c')).hears('<c>HTTP');
    expect(statusesIn(await client.say(get('/', ...IMPOSTOR)).hears('403'))).toEqual([200, 200, 200, 200, 403]);
    expect(JSON.stringify(origin.seen)).not.toMatch(/upgrade|h2c|settings/i);
  },

  'survives an upgrade pipelined behind another request': async ({ raw }) => {
    const { url } = await raw((wire) => wire.text.startsWith('GET /later') && wire.say(OK));
    await dial(url, get() + get('/', ...UPGRADE)).closed;
    expect(statusesIn(await dial(url, get('/later')).hears('ok'))).toEqual([200]);
  },
};
