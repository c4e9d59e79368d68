import { execFile, execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { connect } from 'node:net';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, it, onTestFinished } from 'vitest';
import { download, downloadFromOrigin } from '../../src/remote/download.ts';
import { describeWithPrograms } from '../support/needs.ts';
import { eventually, startOrigin, tempDir } from '../support/site.ts';

const LIMITS = { maxBytes: 1000, timeout: 20_000, maxRedirects: 2 };

describe('download', () => {
  it('sends back the validators that it got', async () => {
    const validators = { etag: '"a"', lastModified: 'Fri, 01 Jan 2027 00:00:00 GMT' };
    const { url, seen } = await startOrigin((_, response) =>
      response.writeHead(200, { etag: validators.etag, 'last-modified': validators.lastModified }).end('list'),
    );
    expect(await download(`${url}/a?b`, LIMITS)).toEqual({ status: 200, body: Buffer.from('list'), validators });
    await download(url, { ...LIMITS, validators });
    expect(seen[0].url).toBe('/a?b');
    expect(seen[1].headers).toMatchObject({ 'if-none-match': '"a"', 'if-modified-since': validators.lastModified });
  });

  it('refuses an endless body, or keeps its start', async () => {
    const { url } = await startOrigin((_, response) => response.write('x'.repeat(5000)));
    await expect(download(url, LIMITS)).rejects.toThrow('longer than 1000 bytes');
    expect((await download(url, { ...LIMITS, truncate: true })).body).toHaveLength(1000);
  });

  it('refuses a body that was cut short', async () => {
    const { url } = await startOrigin((_, response) =>
      response.writeHead(200, { 'content-length': 100 }).write('192.0.2.1', () => response.destroy()),
    );
    await expect(download(url, LIMITS)).rejects.toThrow(/closed|length/);
  });

  it('gives up on a body that stalls, and hangs up', async () => {
    let open = 0;
    const { url } = await startOrigin((_, response) => {
      open++;
      response.on('close', () => open--).write('x');
    });
    await expect(download(url, { ...LIMITS, timeout: 200 })).rejects.toThrow('within 200 ms');
    await eventually(() => expect(open).toBe(0));
  });

  it('can be cancelled, even before it starts', async () => {
    const { url } = await startOrigin(() => {});
    await expect(download(url, { ...LIMITS, signal: AbortSignal.abort() })).rejects.toThrow('cancelled');
  });

  it('follows only so many redirects', async () => {
    const { url } = await startOrigin(({ url: path }, response) =>
      path === '/0' ? response.end('end') : response.writeHead(302, { location: `/${path.slice(1) - 1}` }).end('moved'),
    );
    expect(String((await download(`${url}/2`, LIMITS)).body)).toBe('end');
    await expect(download(`${url}/3`, LIMITS)).rejects.toThrow('more than 2 redirects');
  });

  it('follows no redirect to plain http off loopback', async () => {
    const target = await startOrigin();
    const location = target.url.replace('127.0.0.1', '0.0.0.0');
    const { url } = await startOrigin((_, response) => response.writeHead(301, { location }).end());
    await expect(download(url, LIMITS)).rejects.toThrow('is not followed');
    expect(target.seen).toEqual([]);
  });
});

describe('downloadFromOrigin', () => {
  it("asks over a Unix socket under the site's name, and keeps redirects on the site", async () => {
    const socketPath = join(tempDir(), 'origin.sock');
    const moves = { '/here': 'https://blog.example/robots.txt', '/away': 'https://other.example/robots.txt' };
    const server = createServer(({ url, headers }, response) =>
      moves[url] ? response.writeHead(301, { location: moves[url] }).end() : response.end(headers.host + url),
    );
    await once(server.listen(socketPath), 'listening');
    onTestFinished(() => void server.close());
    const get = (path) =>
      downloadFromOrigin({ text: '', origin: 'http://localhost', socketPath }, 'blog.example', path, LIMITS);
    expect(String((await get('/here')).body)).toBe('blog.example/robots.txt');
    await expect(get('/away')).rejects.toThrow('https://other.example is not followed');
  });
});

describeWithPrograms(['openssl'], 'download from a vendor', () => {
  /** 0.0.0.0 stands for the vendor: it is not loopback, yet needs no resolver and leads nowhere but here. */
  async function setUp(handler = (_, response) => response.end('list')) {
    const folder = tempDir();
    const [key, cert] = ['key.pem', 'cert.pem'].map((name) => join(folder, name));
    const request = 'req -x509 -newkey ed25519 -nodes -subj /CN=vendor -addext subjectAltName=IP:0.0.0.0';
    execFileSync('openssl', [...request.split(' '), '-keyout', key, '-out', cert], { stdio: 'ignore' });
    const vendor = createTlsServer({ key: readFileSync(key), cert: readFileSync(cert) }, handler);
    await once(vendor.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void vendor.close());
    const { port } = vendor.address();
    const proxy = await startOrigin();
    const tunnels = [];
    proxy.server.on('connect', ({ url }, socket) => {
      tunnels.push(url);
      socket.on('error', () => {}).write('HTTP/1.1 200 OK\r\n\r\n');
      socket.pipe(connect(port, '127.0.0.1').on('error', () => {})).pipe(socket);
    });
    const script = `import { download } from '${new URL('../../src/remote/download.ts', import.meta.url)}';
      const result = download('https://0.0.0.0:${port}/', ${JSON.stringify(LIMITS)});
      console.log(await result.then(({ body }) => String(body), String));`;
    const run = async (env) => {
      const options = { env: { HTTPS_PROXY: proxy.url, NODE_EXTRA_CA_CERTS: cert, ...env } };
      const args = ['--import', 'tsx', '--input-type=module', '-e', script];
      return (await promisify(execFile)(process.execPath, args, options)).stdout.trim();
    };
    return { run, tunnels, port };
  }

  it('goes through HTTPS_PROXY, unless NO_PROXY names the host', async () => {
    const { run, tunnels, port } = await setUp();
    expect([await run({}), await run({ NO_PROXY: '0.0.0.0' })]).toEqual(['list', 'list']);
    expect(tunnels).toEqual([`0.0.0.0:${port}`]);
  });

  it('checks the certificate', async () => {
    const { run } = await setUp();
    expect(await run({ NODE_EXTRA_CA_CERTS: '' })).toMatch(/self.signed/);
  });

  it('follows no redirect to loopback', async () => {
    const local = await startOrigin();
    const { run } = await setUp((_, response) => response.writeHead(302, { location: local.url }).end());
    expect(await run({})).toContain('is not followed');
    expect(local.seen).toEqual([]);
  });
});
