import type { ServerResponse } from 'node:http';
import { describe, expect, it, onTestFinished } from 'vitest';
import { loadPolicy } from '../../src/config/load.ts';
import { Forwarder } from '../../src/proxy/forwarder.ts';
import { PlainWriter } from '../../src/proxy/plain-writer.ts';
import { respondOnSocket } from '../../src/proxy/upgrade.ts';
import { eventually, recordingLog, send, startOrigin } from '../support/site.ts';
import { dial, get, head, OK, rawOrigin, SWITCHED, statusesIn, UPGRADE } from '../support/wire.ts';

/** The forwarder inside someone else's server, which runs `before` on each request. */
async function mount(reply, before = async () => {}, Writer = PlainWriter) {
  const origin = await rawOrigin(reply);
  const policy = loadPolicy({ upstream: origin.url, fetchFeeds: false });
  const log = recordingLog();
  const forwarder = new Forwarder(policy, log, Writer);
  onTestFinished(() => forwarder.close());
  const events = [];
  const exchange = (request) => ({
    upstream: policy.upstream,
    target: request.url,
    headers: [],
    private: false,
    answered: (status) => events.push(`answered ${status}`),
    ended: (status, bytes) => events.push(`ended ${status} ${bytes}`),
  });
  const { url, server } = await startOrigin(async (request, response) => {
    await before(request, response);
    forwarder.forward(request, response, exchange(request));
  });
  server.on('upgrade', (request, socket, rest) => {
    respondOnSocket(request, socket, rest, (response) => forwarder.upgrade(request, response, exchange(request)));
  });
  const reports = (...expected) => eventually(() => expect(events).toEqual(expected));
  return { url, origin, log, forwarder, policy, reports };
}

describe('Forwarder', () => {
  it.each([
    ['a length', `${head('HTTP/1.1 200 OK', 'Content-Length: 4')}body`],
    ['chunks', `${head('HTTP/1.1 200 OK', 'Transfer-Encoding: chunked')}4\r\nbody\r\n0\r\n\r\n`],
    ['a length, and Connection: close', `${head('HTTP/1.1 200 OK', 'Content-Length: 4', 'Connection: close')}body`],
    ['no stated length', `${head('HTTP/1.1 200 OK')}body`],
  ])('gives a slow reader all of a body with %s, though the origin closes meanwhile', async (_, reply) => {
    const writers = [];
    class BehindWriter extends PlainWriter {
      start(status, reason, headers, resume) {
        writers.push({ catchUp: resume });
        super.start(status, reason, headers, resume);
      }
      write(chunk) {
        super.write(chunk);
        return false;
      }
    }
    const { url, origin, log } = await mount(reply, undefined, BehindWriter);
    const response = send(url);
    await eventually(() => expect(writers).toHaveLength(1));
    await new Promise((resolve) => origin.wires[0].socket.end(resolve));
    // A whole further exchange shows that the gate has had the time to see the close.
    await send((await rawOrigin()).url);
    writers[0].catchUp();
    expect([(await response).text, log.lines]).toEqual(['body', []]);
  });

  it('reports an answer and a failure once each', async () => {
    const { url, origin, reports } = await mount();
    await send(url);
    origin.stop();
    await send(url);
    await reports('answered 200', 'ended 200 2', 'answered 502', 'ended 502 0');
  });

  it('reports status 0 for each request of a client that left, pipelined ones too', async () => {
    const { url, origin, reports } = await mount(() => {});
    const client = dial(url, get().repeat(3));
    await origin.asked();
    client.socket.destroy();
    await reports('ended 0 0', 'ended 0 0', 'ended 0 0');
  });

  it('sends nothing for a client that has already gone', async () => {
    const { url, origin, reports } = await mount(OK, async (request) => request.socket.destroy());
    await dial(url, get()).closed;
    await reports('ended 0 0');
    expect(origin.wires).toEqual([]);
  });

  it('answers 500, and says why, when a parser has read the body', async () => {
    const { url, origin, log, reports } = await mount(OK, (request) => request.toArray());
    expect((await send(url, { method: 'POST', body: '{}' })).status).toBe(500);
    expect(log.lines).toMatchObject([{ level: 'error', msg: expect.stringContaining('before any body parser') }]);
    expect(origin.heads).toEqual([]);
    await reports('ended 500 0');
  });

  it('leaves intact the chunks that the app has kept', async () => {
    const size = 1 << 20;
    const kept = [];
    const { url } = await mount(
      head('HTTP/1.1 200 OK', `Content-Length: ${size}`) + '.'.repeat(size),
      async (_, response) => {
        const write = response.write.bind(response);
        response.write = (chunk, ...rest) => kept.push(chunk) && write(chunk, ...rest);
      },
    );
    await send(url);
    expect(kept.join('')).toHaveLength(size);
  });

  it('copes with a parser that read an empty body', async () => {
    const { url } = await mount(OK, (request) => request.toArray());
    const empty = `${head('POST / HTTP/1.1', 'Host: a', 'Transfer-Encoding: chunked')}0\r\n\r\n`;
    expect(statusesIn(await dial(url, empty + empty).hears('okHTTP'))).toEqual([200, 200]);
  });

  it("keeps repeated headers, and the app's own, when the app has set some", async () => {
    const reply = head('HTTP/1.1 204 X', 'Set-Cookie: a=1', 'X-Both: origin', 'Set-Cookie: b=2', 'Link: 1', 'Link: 2');
    const { url } = await mount(reply, async (_, response) => {
      response.setHeader('Set-Cookie', 'app=1').setHeader('X-Both', 'app').setHeader('X-App', 'app');
    });
    const expected = { 'set-cookie': ['app=1', 'a=1', 'b=2'], 'x-both': 'origin', 'x-app': 'app', link: '1, 2' };
    expect((await send(url)).headers).toMatchObject(expected);
  });

  it("gives way when the app's own time-out answers first", async () => {
    let pending: ServerResponse;
    const { url, origin, log, reports } = await mount(
      () => {},
      async (_, response) => {
        pending = response;
      },
    );
    const client = dial(url, get());
    await origin.asked();
    pending.writeHead(503).end();
    expect(statusesIn(await client.hears('503'))).toEqual([503]);
    await origin.allClosed();
    await reports('ended 503 0');
    expect(log.lines).toEqual([]);
  });

  it('loses no request or tunnel to an update, and ends both on close', async () => {
    const { url, origin, forwarder, policy, reports } = await mount(
      (wire) => /upgrade/.test(wire.text) && wire.say(SWITCHED),
    );
    const tunnel = dial(url, get('/', ...UPGRADE));
    await tunnel.hears('101');
    const pending = send(url);
    await origin.asked(2);
    forwarder.update(policy);
    origin.wires[1].say(OK);
    expect((await pending).text).toBe('ok');
    await origin.wires[1].closed;
    origin.wires[0].say('still here');
    await tunnel.hears('still here');
    await forwarder.close();
    await reports('answered 101', 'answered 200', 'ended 200 2', 'ended 101 0');
  });
});
