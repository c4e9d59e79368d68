import { Agent } from 'node:http';
import { expect, onTestFinished } from 'vitest';
import { eventually, send } from '../../support/site.ts';
import { ask, dial, get, head, OK, post, statusesIn } from '../../support/wire.ts';

/** An origin that signs a connection in, and then serves whoever asks on it as that user. */
function signingIn() {
  const users = new WeakMap();
  return ({ headers, socket }, response) => {
    if (headers.authorization) users.set(socket, headers.authorization.split(' ')[1]);
    response.writeHead(users.has(socket) ? 200 : 401).end(users.get(socket));
  };
}

function oneConnection() {
  const agent = new Agent({ keepAlive: true, maxSockets: 1 });
  onTestFinished(() => agent.destroy());
  return agent;
}

const keepsSignIn =
  (scheme) =>
  async ({ site }) => {
    const { url } = await site(signingIn());
    const agent = oneConnection();
    expect((await send(url, { agent, headers: { Authorization: `${scheme} ada` } })).text).toBe('ada');
    expect((await send(url)).status).toBe(401);
    expect((await send(url, { agent })).text).toBe('ada');
    agent.destroy();
    for (let i = 0; i < 5; i++) expect((await send(url)).status).toBe(401);
  };

/** A client that sends all of its upload before it looks at the response, as Python's urllib does. */
async function uploadBlindly(url, ...lines) {
  const body = Buffer.alloc(10 << 20);
  const client = dial(url, post(body.length, 'Connection: close', ...lines));
  client.socket.pause();
  expect(await new Promise((resolve) => client.socket.write(body, resolve))).toBeFalsy();
  client.socket.resume();
  return statusesIn(await client.closed);
}

export const CONNECTION_CASES = {
  'gives a connection that NTLM signed in to no one else': keepsSignIn('NTLM'),
  'gives a connection that Negotiate signed in to no one else': keepsSignIn('negotiate'),

  'gives a signed-in connection to no other client of the proxy in front': async ({ site }) => {
    const { url } = await site(signingIn());
    const agent = oneConnection();
    await send(url, { agent, from: '198.51.100.1', headers: { Authorization: 'NTLM ada' } });
    expect((await send(url, { agent, from: '198.51.100.2' })).status).toBe(401);
    expect((await send(url, { agent, from: '198.51.100.1' })).text).toBe('ada');
  },

  'closes a signed-in connection when its client leaves': async ({ raw }) => {
    const { url, origin } = await raw();
    await ask(url, get('/', 'Authorization: NTLM ada'));
    await origin.allClosed();
  },

  'sends a POST whose body comes only after the origin has closed the idle connection': async ({ raw }) => {
    const { url, origin } = await raw();
    await send(url);
    const client = dial(url, post(4, 'Expect: 100-continue'));
    await client.hears('100 Continue');
    origin.wires[0].socket.end();
    await origin.allClosed();
    expect(statusesIn(await client.say('body').hears('ok'))).toEqual([100, 200]);
    await eventually(() => expect(origin.wires[1].text).toMatch(/body$/));
  },

  "gives the origin's early 413 to a client that reads only after its upload": async ({ raw }) => {
    const tooLarge = `${head('HTTP/1.1 413 Too Large', 'Content-Length: 2', 'Connection: close')}no`;
    const { url } = await raw((wire) => wire.say(tooLarge).socket.end());
    expect(await uploadBlindly(url)).toEqual([413]);
  },

  'gives its own refusal to a client that reads only after its upload': async ({ raw }) => {
    expect(await uploadBlindly((await raw(OK, { rules: [{ action: 'deny' }] })).url)).toEqual([403]);
  },

  'refuses a Host that is no host': async ({ raw }) => {
    const { url, origin } = await raw();
    for (const host of ['a b/c@d', 'a/b', 'user@a', 'a:b', 'a?b', 'a#b', 'a\\b']) {
      expect(statusesIn(await ask(url, head('GET / HTTP/1.1', `Host: ${host}`))), host).toEqual([400]);
    }
    expect(origin.heads).toEqual([]);
    for (const host of ['a_b.example.:8080', '[::1]:80', '192.0.2.1', 'xn--fiq228c.example']) {
      expect(statusesIn(await ask(url, head('GET / HTTP/1.1', `Host: ${host}`))), host).toEqual([200]);
    }
  },

  'closes the connection of an HTTP/1.0 request in chunks': async ({ raw }) => {
    const { url, origin } = await raw();
    const start = head('POST / HTTP/1.0', 'Host: a', 'Connection: keep-alive', 'Transfer-Encoding: chunked');
    expect(statusesIn(await dial(url, `${start}1\r\na\r\n0\r\n\r\n`).closed)).toEqual([400]);
    expect(origin.heads).toEqual([]);
  },

  'names in the log what undici does not take from an origin': async ({ raw }) => {
    for (const [reply, cause] of [
      ['HTTP/1.1 200 OK\nContent-Length: 0\n\n', /CR/],
      [head('HTTP/1.1 200 OK', 'Content-Length: 0', 'Content-Length: 0'), /Content-Length/],
      [head('HTTP/1.1 200 OK', 'X: a\x01b'), /header value/],
      [head('HTTP/1.1 102 Processing') + head('HTTP/1.1 100 Continue') + OK, /100 Continue/],
    ]) {
      const { url, log } = await raw(reply);
      expect(statusesIn(await ask(url, get())).at(-1)).toBe(502);
      expect(log.lines.find(({ level }) => level === 'error').error).toMatch(cause);
    }
  },
};
