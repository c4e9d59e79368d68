import { expect } from 'vitest';
import { send } from '../../support/site.ts';
import { ask, dial, get, head, OK, post, statusesIn } from '../../support/wire.ts';

/** With one slot, the second request is served only if the first gave its slot back. */
const ONE_SLOT = { paces: { one: { concurrency: 1, maxWait: '10s' } }, rules: [{ action: 'pace', pace: 'one' }] };

const fails =
  (status, reply, policy = {}) =>
  async ({ raw }) => {
    const { url, origin, log } = await raw(reply, { ...ONE_SLOT, ...policy });
    for (let round = 0; round < 2; round++) {
      const answer = await send(url);
      expect(answer).toMatchObject({ status, headers: { 'cache-control': 'no-store' } });
      expect(answer.text).toMatch(/^The site [a-z ]+\.\n$/);
    }
    expect(origin.heads).toHaveLength(2);
    await origin.allClosed();
    expect(log.lines.filter(({ level }) => level === 'error')).toMatchObject([{ upstream: origin.url }]);
  };

const breaksOff =
  (start, fault, policy = {}) =>
  async ({ raw }) => {
    const { url, origin } = await raw(start, { ...ONE_SLOT, ...policy });
    for (const [round, request] of [get(), head('GET / HTTP/1.0')].entries()) {
      const client = dial(url, request);
      await client.hears('part');
      fault(origin.wires[round].socket);
      const text = await client.closed;
      expect(statusesIn(text)).toEqual([200]);
      expect(text).not.toMatch(/\r\n0\r\n\r\n$/);
      if (round === 1) expect(client.error?.code).toBe('ECONNRESET');
    }
    await origin.allClosed();
  };

const CHUNKS = `${head('HTTP/1.1 200 OK', 'Transfer-Encoding: chunked')}4\r\npart\r\n`;
const closesOnReuse = (close) => (wire, nth) => (nth === 1 ? wire.say(OK) : close(wire));

export const FAULT_CASES = {
  'answers 502 for an origin that is down, and names no address': async ({ raw }) => {
    const { url, origin } = await raw();
    origin.stop();
    for (const text of [await ask(url, get()), await ask(url, `${post(4)}body`)]) {
      expect(statusesIn(text)).toEqual([502]);
      expect(text).not.toMatch(/127\.0\.0\.1|ECONN/);
    }
  },

  'answers 502 for an origin that resets': fails(502, (wire) => wire.socket.resetAndDestroy()),
  'answers 502 for an origin that closes without a word': fails(502, (wire) => wire.socket.end()),
  'answers 502 for half a head': fails(502, (wire) => wire.say('HTTP/1.1 200 OK\r\nX: ').socket.end()),
  'answers 502 for garbage': fails(502, '\x00\xffSSH-2.0\r\n\r\n'),
  'answers 502 for a status that does not exist': fails(502, head('HTTP/1.1 099 X', 'Content-Length: 0')),
  'answers 502 for a control character in a header': fails(502, head('HTTP/1.1 200 OK', 'X: a\x01b')),
  'answers 502 for two lengths': fails(502, head('HTTP/1.1 200 OK', 'Content-Length: 1', 'Content-Length: 2')),
  'answers 502 for a length beside chunks': fails(
    502,
    head('HTTP/1.1 200 OK', 'Content-Length: 1', 'Transfer-Encoding: chunked'),
  ),
  'answers 502 for an unknown transfer coding': fails(502, head('HTTP/1.1 200 OK', 'Transfer-Encoding: gzip, chunked')),
  'answers 502 for a head over the limit': fails(502, head('HTTP/1.1 200 OK', `X: ${'a'.repeat(70_000)}`)),
  'answers 502 for a switch of protocols that no one asked for': fails(
    502,
    head('HTTP/1.1 101 X', 'Connection: upgrade', 'Upgrade: websocket'),
  ),
  'answers 504 for an origin that hangs': fails(504, () => {}, { timeouts: { origin: '100ms' } }),

  'cuts an answer whose chunks stop': breaksOff(CHUNKS, (socket) => socket.end()),
  'cuts an answer whose chunks turn to garbage': breaksOff(CHUNKS, (socket) => socket.write('zz\r\n')),
  'cuts an answer that is shorter than its length': breaksOff(
    `${head('HTTP/1.1 200 OK', 'Content-Length: 9')}part`,
    (socket) => socket.end(),
  ),
  'cuts an answer of no stated length that ends in a reset': breaksOff(`${head('HTTP/1.0 200 OK')}part`, (socket) =>
    socket.resetAndDestroy(),
  ),
  'cuts an answer that falls silent for timeouts.originBody': breaksOff(CHUNKS, () => {}, {
    timeouts: { originBody: '100ms' },
  }),

  'shows the status and the start of an answer that breaks off at once': async ({ raw }) => {
    const { url } = await raw(`${CHUNKS}zz\r\n`);
    expect(await dial(url, get()).closed).toMatch(/^HTTP\/1.1 200 .*part\r\n$/s);
  },

  'gives no one the bytes that follow an answer': async ({ raw }) => {
    const { url } = await raw(`${OK}${head('HTTP/1.1 200 OK', 'Content-Length: 5')}stray`);
    for (let round = 0; round < 3; round++) expect((await send(url)).text).toBe('ok');
  },

  'keeps its connection to the origin': async ({ raw }) => {
    const { url, origin } = await raw();
    for (let round = 0; round < 3; round++) await send(url);
    expect(origin.wires).toHaveLength(1);
  },

  'asks again when a kept connection closes just as it is reused': async ({ raw }) => {
    for (const close of [(wire) => wire.socket.end(), (wire) => wire.socket.resetAndDestroy()]) {
      const { url, origin } = await raw(closesOnReuse(close));
      expect([(await send(url)).text, (await send(url)).text]).toEqual(['ok', 'ok']);
      expect(origin.heads).toHaveLength(3);
    }
  },

  'asks again only once': async ({ raw }) => {
    const { url, origin } = await raw((wire) => (origin.heads.length === 1 ? wire.say(OK) : wire.socket.end()));
    expect([(await send(url)).status, (await send(url)).status]).toEqual([200, 502]);
    expect(origin.heads).toHaveLength(3);
  },

  'never repeats a POST, a body, or a request whose answer had begun': async ({ raw }) => {
    for (const [options, last] of [
      [{ method: 'POST' }, ''],
      [{ method: 'PUT', body: 'x' }, ''],
      [{ method: 'GET' }, 'HTTP/1.'],
    ]) {
      const { url, origin } = await raw(closesOnReuse((wire) => wire.socket.end(last)));
      expect([(await send(url)).status, (await send(url, options)).status]).toEqual([200, 502]);
      expect(origin.heads).toHaveLength(2);
    }
  },
};
