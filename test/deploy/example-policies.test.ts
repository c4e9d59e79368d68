import { readdirSync } from 'node:fs';
import { load as parse } from 'js-yaml';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { loadPolicy } from '../../src/config/load.ts';
import { warningMessages } from '../../src/config/warnings.ts';
import { describeWithPrograms } from '../support/needs.ts';
import { addressOf, shipped, startNginx, substitute } from '../support/proxies.ts';
import {
  BAIDU,
  BROWSER,
  FAKE,
  GOOGLE,
  REAL_BAIDU,
  REAL_GOOGLE,
  send,
  startGate,
  startOrigin,
} from '../support/site.ts';

const GPTBOT = 'Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko); compatible; GPTBot/1.2; +https://openai.com/gptbot';

afterEach(() => void vi.unstubAllEnvs());

/** Starts an example with an origin for each port that it names. Each answers with its name. */
async function startExample(name, ports = { site: 3000 }, change = (policy) => policy) {
  const origins = {};
  const urls = {};
  for (const [origin, port] of Object.entries(ports)) {
    origins[origin] = await startOrigin((_, response) => response.end(origin));
    urls[`http://127.0.0.1:${port}`] = origins[origin].url;
  }
  const policy = change(parse(substitute(shipped(`config/examples/${name}.yaml`), urls)));
  return { ...(await startGate({ ...policy, listen: '127.0.0.1:0' })), origins };
}

const startNginxBefore = (gate) =>
  startNginx(({ listen }) =>
    substitute(shipped('examples/nginx/reverse-proxy.conf'), {
      '127.0.0.1:8080': addressOf(gate.url),
      'listen 80;': `listen ${listen};`,
    }),
  );

it.each(readdirSync('config/examples'))('%s loads with no warning', (file) => {
  vi.stubEnv('CDN_SECRET', 'open sesame');
  expect(warningMessages(loadPolicy(`config/examples/${file}`))).toEqual([]);
});

const SHIPPED = [
  ...readdirSync('config/examples').map((file) => [file, shipped(`config/examples/${file}`)]),
  ['spidergate.yaml, with its sample rules', shipped('config/spidergate.yaml').replaceAll('# - {', '- {')],
  ...['README.md', 'README.zh-CN.md', 'docs/policy.md'].map((page) => [
    page,
    /```yaml\n(.*?)```/s.exec(shipped(page))[1],
  ]),
];

it.each(SHIPPED)('%s harms no search engine', async (_, text) => {
  const site = await startOrigin((_, response) => response.end('User-agent: *\nCrawl-delay: 60\n'));
  const { rules, robots, paces } = parse(text.replace(/http:\/\/127.0.0.1:\d+/g, site.url));
  const { visit } = await startGate({ rules, robots, paces, upstream: site.url });
  const engines = [
    [GOOGLE, REAL_GOOGLE],
    [GOOGLE, REAL_GOOGLE],
    [BAIDU, REAL_BAIDU],
    [BAIDU, '180.76.15.14'],
    ['Bytespider', '110.249.201.2'],
  ];
  for (const engine of engines) expect((await visit(...engine)).status, String(engine)).toBe(200);
});

describeWithPrograms(['nginx'], 'put in behind nginx with no trustedProxies', () => {
  it.each([
    'X-Forwarded-For $proxy_add_x_forwarded_for; proxy_set_header X-Forwarded-Proto https',
    'X-Real-IP $remote_addr; proxy_set_header X-Forwarded-Ssl on; proxy_set_header X-Forwarded-Host $host',
    'Forwarded "for=$remote_addr;proto=https"; proxy_set_header CF-Connecting-IP $remote_addr',
    'X-Other 1',
  ])('changes nothing that the site sees of %s', async (header) => {
    const gate = await startGate({ trustedProxies: [], mode: 'observe' });
    for (const target of [gate.origin.url, gate.url]) {
      // Test-Address stands for the visitor's socket.
      const nginx = await startNginx(
        ({ listen }) => `server {
          listen ${listen};
          set_real_ip_from 127.0.0.1;
          real_ip_header Test-Address;
          location / { proxy_pass ${target}; proxy_set_header Host $host; proxy_set_header ${header}; }
        }`,
      );
      await send(nginx.url, { userAgent: BROWSER, headers: { Host: 'shop.example', 'Test-Address': FAKE } });
    }
    const [before, after] = gate.origin.seen.map(({ headers: { connection, ...headers } }) => headers);
    expect(before).toMatchObject({ host: 'shop.example', 'test-address': FAKE });
    expect(after).toEqual({ ...before, 'x-spidergate-identity': 'anonymous' });
  });
});

describe('behind Cloudflare', () => {
  const EDGE = '162.158.0.1';
  // The test's own hop stands for the nginx that the example allows for.
  const start = () =>
    startExample('behind-cloudflare', undefined, (policy) => ({
      ...policy,
      trustedProxies: [...policy.trustedProxies, 'loopback'],
    }));

  it('believes the address that Cloudflare adds, and no other', async () => {
    const { visit, origins } = await start();
    expect((await visit(BAIDU, `${REAL_BAIDU}, ${EDGE}`)).text).toBe('site');
    expect((await visit(BAIDU, `${REAL_BAIDU}, ${FAKE}, ${EDGE}`)).status).toBe(403);
    expect((await visit(BAIDU, FAKE, { headers: { 'CF-Connecting-IP': REAL_BAIDU } })).status).toBe(403);
    expect(origins.site.seen).toMatchObject([{ headers: { 'x-forwarded-for': REAL_BAIDU } }]);
  });
});

describeWithPrograms(['nginx'], 'behind nginx', () => {
  it('passes the real crawler and people, and refuses a fake', async () => {
    const gate = await startExample('behind-nginx');
    const { url } = await startNginxBefore(gate);
    const headers = { Host: 'shop.example', 'X-Forwarded-Host': 'other.example' };
    expect((await send(url, { userAgent: BAIDU, from: REAL_BAIDU, headers })).text).toBe('site');
    expect((await send(url, { userAgent: BROWSER })).text).toBe('site');
    expect((await send(url, { userAgent: BAIDU, from: FAKE })).status).toBe(403);
    expect(gate.origins.site.seen[0].headers).toMatchObject({
      host: 'shop.example',
      'x-forwarded-host': 'shop.example',
      'x-forwarded-for': REAL_BAIDU,
      'x-spidergate-crawler': 'baiduspider',
    });
  });
});

describeWithPrograms(['nginx'], 'behind Alibaba Cloud CDN and nginx', () => {
  async function start() {
    vi.stubEnv('CDN_SECRET', 'open sesame');
    const gate = await startExample('behind-alibaba-cdn');
    const nginx = await startNginxBefore(gate);
    // Sends the headers that the CDN documents. Test-Address stands for the visitor's socket.
    const cdn = await startNginx(
      ({ listen }) => `server {
        listen ${listen};
        set_real_ip_from 127.0.0.1;
        real_ip_header Test-Address;
        location / {
          proxy_pass ${nginx.url};
          proxy_set_header Ali-Cdn-Real-Ip $remote_addr;
          proxy_set_header X-Forwarded-For "$proxy_add_x_forwarded_for, 198.51.100.80";
          proxy_set_header X-Cdn-Secret "open sesame";
        }
      }`,
    );
    const viaCdn = (userAgent, address, headers) =>
      send(cdn.url, { userAgent, headers: { 'Test-Address': address, ...headers } });
    return { ...gate, nginx, viaCdn };
  }
  const FORGED = { 'Ali-Cdn-Real-Ip': REAL_BAIDU, 'X-Forwarded-For': REAL_BAIDU };

  it('judges the visitor whom the CDN names, and keeps the secret from the site', async () => {
    const { viaCdn, origins } = await start();
    expect((await viaCdn(BAIDU, REAL_BAIDU)).text).toBe('site');
    expect((await viaCdn(BROWSER, FAKE)).text).toBe('site');
    expect((await viaCdn(BAIDU, FAKE, FORGED)).status).toBe(403);
    expect(origins.site.seen).toMatchObject([
      { headers: { 'x-forwarded-for': REAL_BAIDU, 'x-spidergate-crawler': 'baiduspider' } },
      { headers: { 'x-forwarded-for': FAKE, 'x-spidergate-identity': 'anonymous' } },
    ]);
    expect(JSON.stringify(origins.site.seen)).not.toContain('sesame');
  });

  it('believes nobody who goes round the CDN', async () => {
    const { nginx } = await start();
    const headers = { ...FORGED, 'X-Cdn-Secret': 'a guess' };
    expect((await send(nginx.url, { userAgent: BAIDU, headers })).status).toBe(503);
    expect((await send(nginx.url, { userAgent: BROWSER, headers })).text).toBe('site');
  });
});

it('no-ai-training refuses trainers, and nobody else', async () => {
  const { visit } = await startExample('no-ai-training');
  const status = async (...request) => (await visit(...request)).status;
  for (const trainer of [GPTBOT, 'ClaudeBot/1.0', 'CCBot/2.0', 'Bytespider'])
    expect(await status(trainer, FAKE)).toBe(403);
  for (const other of [BROWSER, 'OAI-SearchBot/1.0', 'ChatGPT-User/1.0']) expect(await status(other, FAKE)).toBe(200);
  expect(await status(BAIDU, REAL_BAIDU)).toBe(200);
  expect(await status(GOOGLE, REAL_GOOGLE)).toBe(200);
  expect(await status(GPTBOT, FAKE, { path: '/robots.txt' })).toBe(200);
});

it('prerender renders pages for verified search crawlers alone', async () => {
  const { visit, origins } = await startExample('prerender', { app: 3000, renderer: 3001 });
  const page = await visit(BAIDU, REAL_BAIDU, { path: '/products/1' });
  expect(page).toMatchObject({ text: 'renderer', headers: { 'cache-control': 'private' } });
  for (const path of ['/main.js', '/main.js?v=2', '/api/items', '/robots.txt', '/sitemap.xml']) {
    expect((await visit(GOOGLE, REAL_GOOGLE, { path })).text).toBe('app');
  }
  expect((await visit(GOOGLE, REAL_GOOGLE, { method: 'POST' })).text).toBe('app');
  expect((await visit(BROWSER, FAKE)).text).toBe('app');
  expect((await visit('DuckDuckBot/1.1', FAKE)).text).toBe('app');
  expect((await visit(BAIDU, FAKE)).status).toBe(403);
  expect(origins.renderer.seen).toHaveLength(1);
});

it('with-anubis sends verified crawlers round Anubis, and all else that passes to it', async () => {
  const { visit, origins, log } = await startExample('with-anubis', { site: 3000, anubis: 8923 });
  expect((await visit(BAIDU, REAL_BAIDU)).text).toBe('site');
  expect(log.visits()).toMatchObject([{ action: 'pace' }]);
  const headers = { 'X-Spidergate-Identity': 'verified', 'X-Real-IP': REAL_BAIDU };
  expect((await visit(BROWSER, FAKE, { headers })).text).toBe('anubis');
  expect(origins.anubis.seen[0].headers).toMatchObject({ 'x-forwarded-for': FAKE, 'x-real-ip': FAKE });
  expect((await visit('DuckDuckBot/1.1', FAKE)).text).toBe('anubis');
  expect((await visit('360Spider', FAKE)).text).toBe('anubis');
  expect((await visit(BAIDU, '180.76.15.14')).text).toBe('site');
  expect((await visit(BAIDU, FAKE)).status).toBe(403);
  expect((await visit(GPTBOT, FAKE)).status).toBe(403);
});
