import { createHash, randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { expect } from 'vitest';
import { BROWSER, GOOGLE, send, tempDir } from '../../support/site.ts';
import { ask, bodyOf, dial, fill, get, head, post, rawOrigin, statusesIn, valuesOf } from '../../support/wire.ts';

const digest = (bytes) => createHash('sha256').update(bytes).digest('hex');
const digestBody = async (request, response) => response.end(digest(Buffer.concat(await request.toArray())));
const echo = async (request, response) => response.end(Buffer.concat(await request.toArray()));

const keepsTargets =
  (...targets) =>
  async ({ raw }) => {
    const { url, origin } = await raw();
    for (const target of targets) await ask(url, get(target));
    expect(origin.heads.map((text) => text.split(' ')[1])).toEqual(targets);
  };

const keepsBody =
  (method, type, body) =>
  async ({ site }) => {
    const { url, origin } = await site(digestBody);
    const headers = { 'Content-Type': type, 'Content-Length': Buffer.byteLength(body) };
    expect(await send(url, { method, headers, body })).toMatchObject({ status: 200, text: digest(body) });
    expect(origin.seen).toMatchObject([{ method, headers: { 'content-length': String(headers['Content-Length']) } }]);
  };

export const REQUEST_CASES = {
  'keeps slashes, escapes and semicolons': keepsTargets('/a//b/24%2F06', '/?p=x.git;a=summary', '//x', '/a?', '/{|}^'),
  'keeps dot segments and backslashes': keepsTargets('/a/../b/./c', '/%2e%2e/x', '/a%5cb', '/a\\b'),
  'keeps GBK and broken escapes': keepsTargets('/%D6%D0%CE%C4', '/?q=%ce%c4', '/100%', '/%zz'),

  'answers OPTIONS * itself': async ({ raw }) => {
    const { url, origin } = await raw();
    expect(statusesIn(await ask(url, head('OPTIONS * HTTP/1.1', 'Host: site.example')))).toEqual([200]);
    await ask(url, get('/next'));
    expect(origin.heads.map((text) => text.split('\r')[0])).toEqual(['GET /next HTTP/1.1']);
  },

  "takes an absolute target's host": async ({ raw }) => {
    const { url, origin } = await raw();
    await ask(url, get('http://files.example/a//b?c'));
    expect(origin.heads[0]).toMatch(/^GET \/a\/\/b\?c HTTP/);
    expect(valuesOf(origin.heads[0], 'host')).toEqual(['files.example']);
  },

  'keeps a form post': keepsBody('POST', 'application/x-www-form-urlencoded', 'a=1&b=%D6%D0'),
  'keeps JSON as it was written': keepsBody('POST', 'application/json', '{ "b":1.0,\n "a":1, "a":2 '),
  'keeps a body of 10 MB': keepsBody('PUT', 'application/octet-stream', randomBytes(10 << 20)),
  'keeps the body of a GET': keepsBody('GET', 'application/json', '{"query":{}}'),
  'keeps the body of a DELETE': keepsBody('DELETE', 'text/plain', 'why'),
  'forwards PROPFIND': keepsBody('PROPFIND', 'text/xml', '<propfind/>'),

  'forwards PURGE and the rest': async ({ site }) => {
    const { url, origin } = await site();
    const methods = ['PURGE', 'HEAD', 'OPTIONS', 'PATCH', 'MKCOL', 'TRACE', 'POST'];
    for (const method of methods) expect((await send(url, { method })).status).toBe(200);
    expect(origin.seen.map(({ method }) => method)).toEqual(methods);
  },

  'streams a chunked body as it comes': async ({ raw }) => {
    const { url, origin } = await raw(() => {});
    const client = dial(url, `${head('POST / HTTP/1.1', 'Host: a', 'Transfer-Encoding: chunked')}5\r\nfirst\r\n`);
    await origin.asked();
    await origin.wires[0].hears('first');
    client.say('4\r\nlast\r\n0\r\n\r\n');
    expect(bodyOf(await origin.wires[0].hears('0\r\n\r\n'))).toBe('5\r\nfirst\r\n4\r\nlast\r\n0\r\n\r\n');
  },

  'refuses a transfer coding that it cannot pass on': async ({ raw }) => {
    const { url, origin } = await raw();
    const text = `${head('POST / HTTP/1.1', 'Host: a', 'Transfer-Encoding: gzip, chunked')}1\r\nx\r\n0\r\n\r\n`;
    expect(statusesIn(await ask(url, text))).toEqual([501]);
    expect(origin.heads).toEqual([]);
  },

  'answers Expect with one 100 Continue': async ({ site }) => {
    const { url } = await site(echo);
    const client = dial(url, post(4, 'Expect: 100-continue'));
    await client.hears('100 Continue');
    expect(statusesIn(await client.say('body').hears('body'))).toEqual([100, 200]);
  },

  'holds an upload back while the origin does not read': async ({ raw }) => {
    const { url } = await raw((wire) => wire.socket.pause());
    expect(await fill(dial(url, post(1 << 30)).socket, 256 << 20)).toBeLessThan(128 << 20);
  },

  'keeps Host, and the order, case, repeats and bytes of headers': async ({ raw }) => {
    const { url, origin } = await raw();
    const lines = ['x-B: 1', 'X-a: \xd6\xd0', 'x-B: 2', 'Cookie: a=1', 'Cookie: b=2', 'Empty: ', 'under_score: 1'];
    await ask(url, head('GET / HTTP/1.1', 'Host: Files.Example:8443', ...lines));
    expect(origin.heads).toEqual([
      head(
        'GET / HTTP/1.1',
        'host: Files.Example:8443',
        'connection: keep-alive',
        ...lines,
        'X-Forwarded-For: 127.0.0.1',
        'X-Forwarded-Proto: http',
        'X-Forwarded-Host: Files.Example:8443',
        'X-Spidergate-Identity: anonymous',
      ),
    ]);
  },

  'serves HTTP/1.0 without a Host': async ({ raw }) => {
    const { url, origin } = await raw();
    expect(bodyOf(await dial(url, head('GET / HTTP/1.0')).closed)).toBe('ok');
    expect(valuesOf(origin.heads[0], 'host')).toEqual([new URL(origin.url).host]);
  },

  'refuses two Host headers': async ({ raw }) => {
    const { url, origin } = await raw();
    expect(statusesIn(await ask(url, get('/', 'Host: other.example')))).toEqual([400]);
    expect(origin.heads).toEqual([]);
  },

  'shows the origin no User-Agent that was not judged': async ({ raw }) => {
    const { url, origin } = await raw();
    expect(statusesIn(await ask(url, get('/', `User-Agent: ${BROWSER}`, `User-Agent: ${GOOGLE}`)))).toEqual([403]);
    await ask(url, get('/', 'User-Agent: one', `User_Agent: ${GOOGLE}`, 'user-agent: two'));
    expect(origin.heads.map((text) => text.match(/user.agent.*/gi))).toEqual([['User-Agent: one, two']]);
  },

  "drops what Connection names, but not the gate's headers or the framing": async ({ site }) => {
    const { url, origin } = await site(echo);
    const named = 'Connection: X-Hop, Host, Content-Length, X-Forwarded-For, X-Spidergate-Identity';
    const forged = ['X-Spidergate-Crawler: googlebot', 'x_spidergate_identity: verified'];
    expect(bodyOf(await ask(url, `${post(4, named, 'X-Hop: 1', 'Keep-Alive: 5', ...forged)}body`))).toBe('body');
    expect(origin.seen[0].headers).toEqual({
      host: 'site.example',
      connection: 'keep-alive',
      'content-length': '4',
      'x-forwarded-for': '127.0.0.1',
      'x-forwarded-proto': 'http',
      'x-forwarded-host': 'site.example',
      'x-spidergate-identity': 'anonymous',
    });
  },

  'answers pipelined requests in order': async ({ site }) => {
    const { url } = await site((request, response) => response.end(`<${request.url}>`));
    const client = dial(url, get('/1') + get('/2') + get('/3'));
    expect((await client.hears('</3>')).match(/<.*?>/g)).toEqual(['</1>', '</2>', '</3>']);
  },

  'reaches an origin on a Unix socket': async ({ front }) => {
    const { url, origin } = await front(await rawOrigin(undefined, { path: join(tempDir(), 'origin.sock') }));
    expect(bodyOf(await ask(url, get()))).toBe('ok');
    expect(valuesOf(origin.heads[0], 'host')).toEqual(['site.example']);
  },
};
