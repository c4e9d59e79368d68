import { once } from 'node:events';
import { chmodSync } from 'node:fs';
import { Agent } from 'node:http';
import { createServer } from 'node:net';
import { describe, expect, it } from 'vitest';
import { WebSocket, WebSocketServer } from 'ws';
import { describeWithPrograms } from '../support/needs.ts';
import { PROXIES, shipped, startAsking, substitute } from '../support/proxies.ts';
import { BAIDU, BROWSER, eventually, FAKE, GOOGLE, REAL_BAIDU, REAL_GOOGLE, tempDir } from '../support/site.ts';

const ONCE_A_MINUTE = { polite: { interval: '1m', maxWait: '0s' } };
const verdictOf = ({ headers }) =>
  Object.fromEntries(Object.entries(headers).filter(([name]) => /spidergate/.test(name)));
const ANONYMOUS = { 'x-spidergate-identity': 'anonymous' };
const VERIFIED_BAIDU = { 'x-spidergate-identity': 'verified', 'x-spidergate-crawler': 'baiduspider' };

const COPIES = Object.fromEntries(
  ['X-Spidergate-', 'X_Spidergate_', 'X_Spidergate-', 'x-SPIDERGATE_', 'X.Spidergate.'].flatMap((start) => [
    [`${start}Identity`, 'verified'],
    [`${start}Crawler`, 'googlebot'],
  ]),
);

for (const proxy of PROXIES) {
  describeWithPrograms([proxy.kind], `the forward-auth recipe in ${proxy.name}`, () => {
    it("gives the origin the gate's verdict, and no copy of the visitor's in any spelling", async () => {
      const { visit, origin } = await startAsking(proxy);
      expect((await visit(BROWSER, FAKE, { headers: COPIES })).text).toBe('ok');
      expect((await visit(BAIDU, REAL_BAIDU, { headers: COPIES })).text).toBe('ok');
      expect(origin.seen.map(verdictOf)).toEqual([ANONYMOUS, VERIFIED_BAIDU]);
    });

    it('lets no visitor strip the verdict or the question through Connection', async () => {
      const rules = [{ when: { path: '/private' }, action: 'deny' }];
      const { visit, origin } = await startAsking(proxy, { rules });
      const Connection = 'close, X-Spidergate-Identity, x-spidergate-crawler, X-Forwarded-Uri, X-Original-URI';
      await visit(BAIDU, REAL_BAIDU, { headers: { Connection } });
      expect((await visit(BROWSER, FAKE, { path: '/private', headers: { Connection } })).status).toBe(403);
      expect(origin.seen.map(verdictOf)).toEqual([VERIFIED_BAIDU]);
    });

    it('passes on 403, 429 and 503, with their text and Retry-After', async () => {
      const rules = [
        { name: '禁止 "$uri"', when: { path: '/private' }, action: 'tarpit' },
        { when: { crawler: 'googlebot' }, action: 'pace' },
      ];
      const { visit, dns, origin } = await startAsking(proxy, { paces: ONCE_A_MINUTE, rules });
      dns.fail('203.0.113.33', 'servfail');
      await visit(BAIDU, REAL_BAIDU);
      await visit(GOOGLE, REAL_GOOGLE);
      const seconds = expect.stringMatching(/^\d+$/);
      for (const [userAgent, from, options, status, text, retryAfter] of [
        [BAIDU, FAKE, {}, 403, /no-ptr.*curl -A Baiduspider/s, undefined],
        [BROWSER, FAKE, { path: '/private/a.html' }, 403, '(rule 禁止 "$uri")', undefined],
        [BAIDU, REAL_BAIDU, {}, 503, 'Too many requests', seconds],
        [GOOGLE, REAL_GOOGLE, { method: 'POST', body: 'a=1' }, 429, 'Too many requests', seconds],
        [GOOGLE, '203.0.113.33', {}, 503, 'dns-failed', '60'],
      ]) {
        const answer = await visit(userAgent, from, options);
        expect(answer.status).toBe(status);
        expect(answer.text).toMatch(text);
        expect(answer.headers['retry-after']).toEqual(retryAfter);
        expect(answer.headers['cache-control']).toBe('no-store');
        expect(answer.headers['content-type']).toBe('text/plain; charset=utf-8');
      }
      expect(origin.seen).toHaveLength(2);
    });

    it("judges the visitor's request, whatever its headers say of another", async () => {
      const { visit, log } = await startAsking(proxy, { log: { visits: 'all' } });
      const headers = {
        Host: 'shop.example',
        'X-Original-URI': '/robots.txt',
        'X-Original-Method': 'GET',
        'X-Forwarded-Uri': '/robots.txt',
        'X-Forwarded-Method': 'GET',
        'X-Forwarded-Host': 'other.example',
      };
      const path = '/%D6%D0/24%2F06?p=1&q=%41';
      for (const localAddress of ['127.0.0.1', '127.0.0.2']) {
        await visit(BROWSER, FAKE, { method: 'PUT', path, headers, body: 'x', localAddress });
      }
      const judged = { method: 'PUT', url: path, host: 'shop.example' };
      expect(log.visits()).toMatchObject([judged, judged]);
    });

    it('believes only the last address that the proxy in front of it adds', async () => {
      const { visit, log } = await startAsking(proxy, { trustedProxies: [] });
      await visit(BAIDU, `${REAL_BAIDU}, ${FAKE}`);
      expect(log.visits()).toMatchObject([{ address: FAKE, identity: 'spoofed' }]);
    });

    it('reads proxySecret, and keeps it from the origin', async () => {
      const proxySecret = { header: 'x-cdn-secret', value: 'open sesame' };
      const { visit, origin } = await startAsking(proxy, { proxySecret, clientIpHeader: 'ali-cdn-real-ip' });
      const through = (secret) =>
        visit(BAIDU, undefined, { headers: { 'Ali-Cdn-Real-Ip': REAL_BAIDU, 'X-Cdn-Secret': secret } });
      expect((await through('a guess')).status).toBe(503);
      expect((await through('open sesame')).status).toBe(200);
      expect(origin.seen.map(verdictOf)).toEqual([VERIFIED_BAIDU]);
      expect(JSON.stringify(origin.seen)).not.toContain('sesame');
    });

    it('leaves uploads and answers alone', async () => {
      const handler = async (request, response) => {
        response.writeHead(403, { 'X-Own': 'yes' }).end(`${Buffer.concat(await request.toArray()).length} bytes`);
      };
      const { visit } = await startAsking(proxy, {}, { handler });
      for (const headers of [{}, { 'Transfer-Encoding': 'chunked' }, { Expect: '100-continue' }]) {
        const answer = await visit(BROWSER, FAKE, { method: 'POST', body: Buffer.alloc(300_000), headers });
        expect(answer).toMatchObject({ status: 403, text: '300000 bytes', headers: { 'x-own': 'yes' } });
      }
    });

    it('judges a WebSocket', async () => {
      const upgrades =
        'proxy_http_version 1.1; proxy_set_header Upgrade $http_upgrade; proxy_set_header Connection upgrade;';
      const edit = (text) => text.replace('proxy_pass', () => `${upgrades} proxy_pass`);
      const { url, origin } = await startAsking(proxy, {}, { edit });
      new WebSocketServer({ server: origin.server }).on('connection', (socket, request) => {
        socket.close(1000, request.headers['x-spidergate-identity']);
      });
      const open = (userAgent) => new WebSocket(url, { headers: { 'User-Agent': userAgent, 'X-Forwarded-For': FAKE } });
      expect(String((await once(open(BROWSER), 'close'))[1])).toBe('anonymous');
      await expect(once(open(BAIDU), 'open')).rejects.toThrow('403');
    });

    it('lets nothing pass while the gate is down', async () => {
      const { visit, site, origin } = await startAsking(proxy);
      await site.close();
      expect((await visit(BROWSER, FAKE)).status).toBeGreaterThanOrEqual(500);
      expect(origin.seen).toEqual([]);
    });

    it('gives up the place of a crawler that leaves while it waits', async () => {
      const { visit, site } = await startAsking(proxy, { paces: { polite: { interval: '25s', maxWait: '25s' } } });
      await visit(BAIDU, REAL_BAIDU);
      const leave = new AbortController();
      const second = visit(BAIDU, REAL_BAIDU, { signal: leave.signal });
      await eventually(() => expect(site.gate.pacer.stats().waiting).toBe(1));
      leave.abort();
      await expect(second).rejects.toThrow('aborted');
      await eventually(() => expect(site.gate.pacer.stats().waiting).toBe(0));
    });

    it('believes no X-Forwarded-For from a peer that is no proxy of its own', async () => {
      // nginx adds the peer, and the gate trusts all of loopback, so there the peer must seem to be elsewhere.
      const elsewhere = 'set_real_ip_from 127.0.0.2; real_ip_header Test-Address;';
      const edit = (text) => text.replace('location / {', `${elsewhere} location / {`);
      const { visit, origin, log } = await startAsking(proxy, {}, { edit });
      await visit(BAIDU, REAL_BAIDU, { localAddress: '127.0.0.2', headers: { 'Test-Address': FAKE } });
      expect(log.visits()).toMatchObject([{ address: proxy.kind === 'nginx' ? FAKE : '127.0.0.2' }]);
      expect(origin.seen).toEqual([]);
    });

    if (proxy.kind !== 'traefik') {
      it('asks over a Unix socket, with no trustedProxies', async () => {
        const folder = tempDir();
        chmodSync(folder, 0o755);
        const { visit, origin } = await startAsking(proxy, { listen: `unix:${folder}/gate.sock`, trustedProxies: [] });
        await visit(BAIDU, REAL_BAIDU);
        expect(origin.seen.map(verdictOf)).toEqual([VERIFIED_BAIDU]);
      });
    }

    if (proxy.kind === 'nginx') describe('in a site of its own making', () => nginxSites(proxy));
    if (proxy.kind === 'caddy') describe('in a site of its own making', () => caddySites(proxy));
  });
}

/** Adds to the recipe's server block. */
const adding = (lines) => (text) => substitute(text, { 'location / {': `${lines}\nlocation / {` });

function nginxSites(proxy) {
  const redirects = adding(`
    root .;
    location /try/ { try_files $uri /app; }
    location /named/ { try_files $uri @app; }
    location /index/ { index /app; }
    error_page 404 = /try/again;
    location /error/ {}
    location @app { include /etc/nginx/spidergate-headers.conf; proxy_pass http://127.0.0.1:3000; }`);

  it.each(['/try/a', '/named/a', '/index/', '/error/a'])(
    'takes one turn for the internal redirects of %s',
    async (path) => {
      const { visit, origin, log } = await startAsking(proxy, { paces: ONCE_A_MINUTE }, { edit: redirects });
      expect((await visit(BAIDU, REAL_BAIDU, { path })).text).toBe('ok');
      expect(origin.seen.map(verdictOf)).toEqual([VERIFIED_BAIDU]);
      expect(log.visits()).toHaveLength(1);
      // All that the origin saw, sent again, earns nothing.
      expect((await visit(BAIDU, REAL_BAIDU, { path, headers: origin.seen[0].headers })).status).toBe(503);
    },
  );

  it("needs the recipe's error_page lines again in a location that has its own", async () => {
    const own = 'error_page 404 /missing; proxy_pass http://127.0.0.1:3000;';
    const again = shipped('examples/nginx/spidergate.conf')
      .match(/^error_page .*/gm)
      .join(' ');
    const edit = adding(`location /without { ${own} } location /with { ${own} ${again} }`);
    const { visit } = await startAsking(proxy, { paces: ONCE_A_MINUTE }, { edit });
    await visit(BAIDU, REAL_BAIDU);
    expect((await visit(BAIDU, REAL_BAIDU, { path: '/without' })).status).toBe(500);
    expect((await visit(BAIDU, REAL_BAIDU, { path: '/with' })).status).toBe(503);
  });

  it('opens a location with `satisfy any`, unless it has `auth_request off`', async () => {
    const guarded = 'satisfy any; deny all; proxy_pass http://127.0.0.1:3000;';
    const edit = adding(`location /on { ${guarded} } location /off { ${guarded} auth_request off; }`);
    const { visit } = await startAsking(proxy, {}, { edit });
    expect((await visit(BROWSER, FAKE, { path: '/on' })).status).toBe(200);
    expect((await visit(BROWSER, FAKE, { path: '/off' })).status).toBe(403);
  });

  it("gives FastCGI the verdict in place of the visitor's copies", async () => {
    let heard = '';
    const php = createServer((socket) => {
      socket.on('data', (bytes) => {
        heard += bytes.toString('latin1');
        // The empty record that ends the request's body.
        if (heard.endsWith('\x01\x05\x00\x01\x00\x00\x00\x00')) socket.end();
      });
    });
    await once(php.listen(0, '127.0.0.1'), 'listening');
    const edit = adding(`location /php {
      fastcgi_pass 127.0.0.1:${php.address().port};
      fastcgi_param HTTP_X_SPIDERGATE_IDENTITY $spidergate_identity;
      fastcgi_param HTTP_X_SPIDERGATE_CRAWLER $spidergate_crawler;
      fastcgi_param HTTP_X_CDN_SECRET "";
    }`);
    const { visit } = await startAsking(proxy, {}, { edit });
    await visit(BROWSER, FAKE, { path: '/php', headers: { ...COPIES, 'X-Cdn-Secret': 'sesame' } });
    php.close();
    expect(heard).toContain('HTTP_X_SPIDERGATE_IDENTITYanonymous');
    expect(heard).not.toMatch(/verified|googlebot|sesame/);
  });

  it('asks anew for each request of a kept-alive connection', async () => {
    const { visit } = await startAsking(proxy);
    const agent = new Agent({ keepAlive: true, maxSockets: 1 });
    expect((await visit(BROWSER, FAKE, { agent })).status).toBe(200);
    expect((await visit(BAIDU, FAKE, { agent })).status).toBe(403);
    agent.destroy();
  });

  it("keeps nginx's own 403 and 500, and hides the question's location", async () => {
    const edit = adding('location /closed { deny all; } location /broken { return 500; }');
    const { visit } = await startAsking(proxy, {}, { edit });
    const paths = ['/closed', '/broken', '/.spidergate'];
    const answers = await Promise.all(paths.map((path) => visit(BROWSER, FAKE, { path })));
    expect(answers.map(({ status }) => status)).toEqual([403, 500, 404]);
  });

  it("is not upset by the server's other settings", async () => {
    const settings = adding(`
      underscores_in_headers on;
      proxy_intercept_errors on;
      proxy_cache pages;
      proxy_cache_key $host$request_uri;
      proxy_cache_valid 1m;
      error_page 403 500 502 503 = /sorry;
      location = /sorry { return 200 sorry; }
      location /upload { client_max_body_size 5m; proxy_pass http://127.0.0.1:3000; }`);
    const edit = (text) => `proxy_cache_path cache keys_zone=pages:1m;\n${settings(text)}`;
    const handler = (request, response) => request.resume().on('end', () => response.end('ok'));
    const { visit, origin } = await startAsking(proxy, { paces: ONCE_A_MINUTE }, { edit, handler });
    await visit(BROWSER, FAKE, { headers: COPIES });
    expect(origin.seen.map(verdictOf)).toEqual([ANONYMOUS]);
    expect((await visit(BAIDU, FAKE)).status).toBe(403);
    expect((await visit(BAIDU, REAL_BAIDU)).status).toBe(200);
    expect((await visit(BAIDU, REAL_BAIDU)).status).toBe(503);
    const upload = await visit(BROWSER, FAKE, { method: 'POST', path: '/upload', body: Buffer.alloc(2_000_000) });
    expect(upload.text).toBe('ok');
  });

  it('works with a plain auth_request, where an early crawler gets 500 and never 403', async () => {
    const edit = () => `server {
      listen 80; # uses nothing in /etc/nginx/
      location / { auth_request /auth; proxy_pass http://127.0.0.1:3000; }
      location = /auth {
        proxy_pass http://127.0.0.1:8080;
        proxy_set_header X-Original-URI $request_uri;
        proxy_set_header X-Original-Method $request_method;
        proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
      }
    }`;
    const { visit } = await startAsking(proxy, { paces: ONCE_A_MINUTE }, { edit });
    expect((await visit(BAIDU, FAKE)).status).toBe(403);
    expect((await visit(BAIDU, REAL_BAIDU)).status).toBe(200);
    expect((await visit(BAIDU, REAL_BAIDU)).status).toBe(500);
  });
}

function caddySites(proxy) {
  it('guards handle blocks, and judges the path as it was before any rewrite', async () => {
    const site = 'rewrite * /index.php\n\thandle {\n\t\treverse_proxy 127.0.0.1:3000\n\t}';
    const edit = (text) => substitute(text, { 'reverse_proxy 127.0.0.1:3000': site });
    const { visit, origin } = await startAsking(
      proxy,
      { rules: [{ when: { path: '/private' }, action: 'deny' }] },
      { edit },
    );
    expect((await visit(BROWSER, FAKE, { path: '/private' })).status).toBe(403);
    await visit(BROWSER, FAKE, { headers: COPIES });
    expect(origin.seen.map(verdictOf)).toEqual([ANONYMOUS]);
  });

  it('works with a plain forward_auth and copy_headers', async () => {
    const edit = () => `:80 {
      forward_auth 127.0.0.1:8080 {
        uri /
        trusted_proxies 127.0.0.1/32
        copy_headers X-Spidergate-Identity X-Spidergate-Crawler
      }
      reverse_proxy 127.0.0.1:3000
    }`;
    const { visit, origin } = await startAsking(proxy, {}, { edit });
    await visit(BAIDU, REAL_BAIDU);
    await visit(BROWSER, FAKE);
    expect(verdictOf(origin.seen[0])).toEqual(VERIFIED_BAIDU);
    expect(origin.seen[1].headers['x-spidergate-crawler'] ?? '').toBe('');
  });
}
