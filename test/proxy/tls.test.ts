import { randomBytes } from 'node:crypto';
import dns from 'node:dns';
import { once } from 'node:events';
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import type { ServerResponse } from 'node:http';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { connect } from 'node:tls';
import { expect, it, onTestFinished, vi } from 'vitest';
import { readCertificate } from '../../src/server/certificate.ts';
import { certify } from '../support/certificate.ts';
import { describeWithPrograms } from '../support/needs.ts';
import {
  BAIDU,
  eventually,
  offline,
  REAL_BAIDU,
  send,
  startCli,
  startDns,
  startGate,
  tempDir,
} from '../support/site.ts';
import {
  addressOf,
  bodyOf,
  dial,
  get,
  OK,
  post,
  rawOrigin,
  SWITCHED,
  UPGRADE,
  valuesOf,
  Wire,
} from '../support/wire.ts';

function dialSecurely(url, { cert }, text = '') {
  const wire = new Wire(connect({ ...addressOf(url), ca: readFileSync(cert) }));
  onTestFinished(() => void wire.socket.destroy());
  return wire.say(text);
}

async function secureOrigin(files) {
  const names = [];
  const SNICallback = (name, done) => done(null, void names.push(name));
  const server = createServer({ ...readCertificate(files), SNICallback }, (request, response) =>
    response.end(request.headers.host),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return { server, names, port: server.address().port };
}

describeWithPrograms(['openssl'], 'TLS', () => {
  it('serves https, WebSockets and declined upgrades, and tells the origin', async () => {
    const tls = certify();
    const origin = await rawOrigin((wire) => wire.say(/upgrade/i.test(origin.heads.at(-1)) ? `${SWITCHED}hello` : OK));
    const { url } = await startGate({ tls, upstream: origin.url });
    expect(url).toMatch(/^https:/);
    await dialSecurely(url, tls, get()).hears('ok');
    await dialSecurely(url, tls, `${post(1, 'Connection: Upgrade', 'Upgrade: h2c')}.`).hears('ok');
    await dialSecurely(url, tls, get('/', ...UPGRADE)).hears('hello');
    expect(origin.heads.flatMap((text) => valuesOf(text, 'x-forwarded-proto'))).toEqual(['https', 'https', 'https']);
  });

  it('takes a WebSocket handshake that follows a whole answer at once', async () => {
    const tls = certify();
    const origin = await rawOrigin((wire) => wire.say(/upgrade/i.test(origin.heads.at(-1)) ? SWITCHED : OK));
    const { url } = await startGate({ tls, upstream: origin.url });
    for (let round = 0; round < 100; round++) {
      const client = dialSecurely(url, tls, get());
      const switched = new Promise((resolve) => {
        client.socket.on('data', () =>
          client.text.endsWith('ok')
            ? client.say(get('/', ...UPGRADE))
            : client.text.includes(' 101 ') && resolve(true),
        );
      });
      expect(await Promise.race([switched, client.closed])).toBe(true);
      client.socket.destroy();
    }
  });

  it('reaches an origin by its address under upstreamTlsName, for robots.txt too, and checks that name', async () => {
    const files = certify('site.example', ['-nodes'], 'DNS:site.example');
    const origin = await secureOrigin(files);
    const dns = await startDns();
    const statusWith = async (policy) => {
      const config = offline(dns, {
        upstream: `https://127.0.0.1:${origin.port}`,
        robots: { mode: 'observe' },
        ...policy,
      });
      const cwd = tempDir({ 'spidergate.yaml': config });
      const { output } = startCli([], { cwd, env: { NODE_EXTRA_CA_CERTS: files.cert } });
      await eventually(() => expect(output.stdout).toContain('"listening"'));
      const { status } = await send(/"url":"(.*?)"/.exec(output.stdout)[1], { userAgent: BAIDU, from: REAL_BAIDU });
      await eventually(() => expect(output.stdout).toContain('"visit"'));
      return [status, !output.stdout.includes('robots-unreadable')];
    };
    expect(await statusWith({ upstreamTlsName: 'site.example' })).toEqual([200, true]);
    expect(new Set(origin.names)).toEqual(new Set(['site.example']));
    expect(await statusWith({ upstreamTlsName: 'other.example' })).toEqual([502, false]);
  });

  it('carries a large answer whole', async () => {
    const [tls, body] = [certify(), randomBytes(4 << 20).toString('hex')];
    const { url } = await startGate({ tls }, { handler: (_, response) => response.end(body) });
    expect(bodyOf(await dialSecurely(url, tls, get('/', 'Connection: close')).closed) === body).toBe(true);
  });

  it('takes an upload that arrives while the last answer is still being written', async () => {
    const [tls, size] = [certify(), 100_000];
    let answer: ServerResponse;
    const handler = (request, response) => {
      if (request.method === 'GET') answer = response.end(Buffer.alloc(32 << 20, '.'));
      else request.resume().on('end', () => response.end('stored'));
    };
    const { url } = await startGate({ tls }, { handler });
    const wire = dialSecurely(url, tls, get());
    wire.socket.pause();
    // The origin's writes stall once the gate's have.
    let before = -1;
    await vi.waitFor(
      () => {
        const last = before;
        before = answer.socket._handle.writeQueueSize;
        expect(before > 0 && before === last).toBe(true);
      },
      { timeout: 10_000, interval: 100 },
    );
    await new Promise((sent) => wire.socket.write(post(size, 'Connection: close') + 'x'.repeat(size), sent));
    // By the end of another exchange, the gate has had its chance to read the upload.
    await dialSecurely(url, tls, post(0)).hears('stored');
    wire.socket.resume();
    expect((await wire.closed).slice(-6)).toBe('stored');
  });

  it('closes on plain HTTP and on a handshake that never comes', async () => {
    const tls = certify();
    const { url } = await startGate({ tls, timeouts: { headers: '500ms' } });
    expect(await Promise.all([dial(url, get()).closed, dial(url).closed])).toEqual([expect.any(String), '']);
  });

  it('stops although a handshake hangs', async () => {
    const { url, site } = await startGate({ tls: certify(), timeouts: { headers: '10m', drain: '100ms' } });
    const client = dial(url);
    await once(client.socket, 'connect');
    await site.close();
    expect(await client.closed).toBe('');
  });

  it('reads the certificate anew on a reload, and keeps the old one if the new is bad', async () => {
    const [tls, first, second] = [certify(), certify('first'), certify('second')];
    const install = (from, ...parts) => parts.map((part) => copyFileSync(from[part], tls[part]));
    install(first, 'cert', 'key');
    const { url, reload } = await startGate({ tls });
    const kept = dialSecurely(url, first, get());
    await kept.hears('ok');
    install(second, 'cert');
    expect(() => reload({ tls })).toThrow(/is not the key of/);
    await dialSecurely(url, first, get()).hears('ok');
    install(second, 'key');
    reload({ tls });
    await dialSecurely(url, second, get()).hears('ok');
    await kept.say(get()).hears('okHTTP/1.1 200');
  });

  it('names the file and the cause when a certificate is unusable', () => {
    const { cert, key } = certify();
    const locked = certify('locked', ['-passout', 'pass:secret']);
    expect(() => readCertificate({ cert: `${cert}.gone`, key })).toThrow(`tls.cert: cannot read ${cert}.gone (ENOENT)`);
    expect(() => readCertificate({ cert: key, key: cert })).toThrow(`tls.cert: ${key} holds no usable certificate`);
    expect(() => readCertificate({ cert, key: cert })).toThrow(`tls.key: ${cert} holds no private key`);
    expect(() => readCertificate(locked)).toThrow('without a passphrase');
  });

  it('reads files with a BOM, CRLF and blank lines, and one file that holds both', async () => {
    const files = certify();
    const both = join(tempDir(), 'both.pem');
    const text = `${readFileSync(files.cert)}\n\n${readFileSync(files.key)}`;
    writeFileSync(both, `\ufeff${text.replaceAll('\n', '\r\n')}`);
    const { url } = await startGate({ tls: { cert: both, key: both } });
    expect(await dialSecurely(url, files, get()).hears('ok')).toContain('200 OK');
  });

  it('asks an https origin for its own name, and refuses a certificate that it cannot trust', async () => {
    const { names, port } = await secureOrigin(certify());
    const lookup = vi.spyOn(dns, 'lookup').mockImplementation((_, options, done) => {
      if (options.all) process.nextTick(done, null, [{ address: '127.0.0.1', family: 4 }]);
      else process.nextTick(done ?? options, null, '127.0.0.1', 4);
    });
    onTestFinished(() => lookup.mockRestore());
    const gate = await startGate({ upstream: `https://origin.example:${port}` });
    expect((await send(gate.url, { headers: { Host: 'visitor.example' } })).status).toBe(502);
    expect(names).toEqual(['origin.example']);
    expect(gate.log.lines).toMatchObject([{ level: 'error', code: 'DEPTH_ZERO_SELF_SIGNED_CERT' }]);
  });

  it('trusts NODE_EXTRA_CA_CERTS, and keeps one connection whatever the Host', async () => {
    const files = certify();
    const { server, names, port } = await secureOrigin(files);
    const connected = vi.fn();
    server.on('secureConnection', connected);
    const cwd = tempDir({ 'spidergate.yaml': offline(await startDns(), { upstream: `https://127.0.0.1:${port}` }) });
    const { output } = startCli([], { cwd, env: { NODE_EXTRA_CA_CERTS: files.cert } });
    const [url] = await eventually(() => /http:\/\/127\.0\.0\.1:\d+/.exec(output.stdout) ?? expect.fail(output.stderr));
    for (const Host of ['a.example', 'b.example']) expect((await send(url, { headers: { Host } })).text).toBe(Host);
    expect([names, connected.mock.calls.length]).toEqual([[], 1]);
  });
});
