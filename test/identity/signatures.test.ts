import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, it, onTestFinished } from 'vitest';
import { loadPolicy } from '../../src/config/load.ts';
import { findKey, KEY_DIRECTORY } from '../../src/identity/signatures/key-directory.ts';
import { isSignedBy, readSignatures } from '../../src/identity/signatures/message-signature.ts';
import { Signatures } from '../../src/identity/signatures/signatures.ts';
import { skip, stepClock } from '../support/clock.ts';
import { corpusPath, describeWithCorpora } from '../support/needs.ts';
import { BROWSER, FAKE, GOOGLE, recordingLog, startGate, tempDir } from '../support/site.ts';
import { newSigner, startVendor, visitWith } from './vendors.ts';

const AGENT = 'https://agent.example';
const signer = newSigner();
const now = () => Math.floor(Date.now() / 1000);
const directoryOf = (keys, origin = 'http://127.0.0.1') =>
  KEY_DIRECTORY.parse(Buffer.from(JSON.stringify({ keys })), origin);

function verifies(headers, changes = {}, jwk = signer.jwk) {
  const visit = visitWith(headers, changes);
  return readSignatures(visit).some((signature) => {
    const key = findKey(directoryOf([jwk]), signature.keyId);
    return key && signature.inDate && isSignedBy(visit, signature, key);
  });
}

describe('a signature', () => {
  it.each([
    ['sig1="https://agent.example"', ';key="sig1"', '"https://agent.example"'],
    ['a="https://other.example", b="https://agent.example/"', ';key="b"', '"https://agent.example/"'],
    ['sig1="https://agent.example";type=directory', '', 'sig1="https://agent.example";type=directory'],
    ['"https://agent.example"', '', '"https://agent.example"'],
  ])('names its agent by %s', (header, parameter, value) => {
    const components = { '"@authority"': 'example.com', [`"signature-agent"${parameter}`]: value };
    const headers = { 'signature-agent': header, ...signer.headers(components) };
    expect(readSignatures(visitWith(headers))).toMatchObject([{ agent: AGENT }]);
    expect(verifies(headers)).toBe(true);
  });

  it.each([
    ['"@method"', 'GET', { method: 'POST' }],
    ['"@path"', '/a%2Fb', { target: '/a/b?q=x+y' }],
    ['"@query"', '?q=x+y', { target: '/a%2Fb' }],
    ['"@query-param";name="q"', 'x%20y', { target: '/a%2Fb?q=x+y&q=z' }],
    ['"@request-target"', '/a%2Fb?q=x+y', { target: '/' }],
    ['"@target-uri"', 'https://example.com/a%2Fb?q=x+y', { target: '/' }],
    ['"@target-uri"', 'http://example.com/a%2Fb?q=x+y', { target: '/' }],
    ['"@scheme"', 'https', { host: 'example.com:8443' }],
  ])('may cover %s as %s', (component, value, change) => {
    const headers = signer.forAgent(AGENT, {}, { [component]: value });
    const target = '/a%2Fb?q=x+y';
    expect([verifies(headers, { target }), verifies(headers, { target, ...change })]).toEqual([true, false]);
  });

  it('is checked against the normal form of the authority', () => {
    expect(verifies(signer.forAgent(AGENT), { host: 'Example.COM:443' })).toBe(true);
  });

  it.each([
    ['that has expired', () => signer.forAgent(AGENT, { created: now() - 60, expires: now() - 1 })],
    ['from the future', () => signer.forAgent(AGENT, { created: now() + 600, expires: now() + 900 })],
    ['with no end', () => signer.forAgent(AGENT, { expires: undefined })],
    ['with no start', () => signer.forAgent(AGENT, { created: undefined })],
    ['for another purpose', () => signer.forAgent(AGENT, { tag: 'payments' })],
    ['that names another algorithm', () => signer.forAgent(AGENT, { alg: 'hmac-sha256' })],
    ['that covers a missing header', () => signer.forAgent(AGENT, {}, { '"accept"': '' })],
    ['that leaves out the authority', () => signer.headers({ '"@method"': 'GET' })],
    [
      'that leaves out the agent',
      () => ({ 'signature-agent': `"${AGENT}"`, ...signer.headers({ '"@authority"': 'example.com' }) }),
    ],
    ['whose agent has a path', () => signer.forAgent(`${AGENT}/customers/7`)],
    ['whose agent has a query', () => signer.forAgent(`${AGENT}/?customer=7`)],
    ['that is too long', () => signer.forAgent(AGENT, { nonce: 'n'.repeat(9000) })],
    ['by another key', () => newSigner().forAgent(AGENT, { keyid: directoryOf([signer.jwk]).keys[0].thumbprint })],
  ])('%s counts as none', (_, headers) => expect(verifies(headers())).toBe(false));

  it('may be RSA-PSS, with a key of 2,048 bits or more', () => {
    const rsa = newSigner('rsa');
    expect(verifies(rsa.forAgent(AGENT), {}, rsa.jwk)).toBe(true);
    expect(() => directoryOf([newSigner('rsa', 1024).jwk])).toThrow('no usable key');
  });

  it('may name its key by kid, while the key is in date', () => {
    const headers = signer.forAgent(AGENT, { keyid: 'mhxuPw' });
    const dates = [{ nbf: Date.now() - 5000, exp: now() + 60 }, { exp: now() - 1 }, { nbf: now() + 60 }];
    expect(dates.map((each) => verifies(headers, {}, { ...signer.jwk, kid: 'mhxuPw', ...each }))).toEqual([
      true,
      false,
      false,
    ]);
  });

  it('is one of at most three that are read', () => {
    const headers = signer.forAgent(AGENT);
    for (const name of ['signature', 'signature-input']) {
      headers[name] = [...'abcdefgh'].map((label) => label + headers[name].slice('sig1'.length)).join(', ');
    }
    expect(readSignatures(visitWith(headers))).toHaveLength(3);
  });

  it('throws for no damage to its headers, and covers no other host after any', () => {
    const good = signer.forAgent(AGENT);
    const holds = (name, place, cut, text) => {
      const at = place % good[name].length;
      const damaged = good[name].slice(0, at) + text + good[name].slice(at + cut);
      return !verifies({ ...good, [name]: damaged }, { host: 'other.example' });
    };
    const names = fc.constantFrom(...Object.keys(good));
    fc.assert(fc.property(names, fc.nat(), fc.nat(12), fc.string({ maxLength: 4 }), holds), { seed: 4, numRuns: 2000 });
  });
});

describe('the keys of an agent', () => {
  async function setUp() {
    const vendor = await startVendor({ keys: [{ kty: 'EC' }, null, signer.jwk] });
    const policy = loadPolicy({
      fetchFeeds: false,
      serverNames: 'example.com',
      crawlers: { acme: { signatureAgents: vendor.url } },
    });
    const signatures = new Signatures(policy, recordingLog(), undefined);
    onTestFinished(() => signatures.close());
    const check = (headers, claimed) => signatures.check(visitWith(headers), policy.crawlers.get(claimed));
    return { vendor, check, acme: { crawler: policy.crawlers.get('acme') } };
  }

  it('are fetched once, and then need no promise', async () => {
    const { vendor, check, acme } = await setUp();
    expect(await check(signer.forAgent(vendor.url))).toEqual(acme);
    expect(check(signer.forAgent(vendor.url))).toEqual(acme);
    expect(vendor.seen).toMatchObject([{ url: '/.well-known/http-message-signatures-directory' }]);
  });

  it('never come from an origin that only the visitor names', async () => {
    const { check } = await setUp();
    const stranger = await startVendor({ keys: [signer.jwk] });
    expect(check(signer.forAgent(stranger.url), 'acme')).toBeUndefined();
    expect(stranger.seen).toEqual([]);
  });

  it("are the claimed crawler's if the request names no agent", async () => {
    const { check, acme } = await setUp();
    const headers = signer.headers({ '"@authority"': 'example.com' });
    expect([await check(headers, 'acme'), check(headers), check(headers, 'googlebot')]).toEqual([
      acme,
      undefined,
      undefined,
    ]);
  });

  it('are fetched again for an unknown key, outside the cool-down', async () => {
    const { vendor, check, acme } = await setUp();
    await check(signer.forAgent(vendor.url));
    const next = newSigner();
    vendor.body = { keys: [next.jwk] };
    expect(check(next.forAgent(vendor.url))).toBeUndefined();
    skip(60_000);
    expect(await check(next.forAgent(vendor.url))).toEqual(acme);
    expect(check(signer.forAgent(vendor.url))).toBeUndefined();
  });

  it('outlast an outage, which excuses no other crawler and is waited for once', async () => {
    const { vendor, check, acme } = await setUp();
    await check(signer.forAgent(vendor.url));
    vendor.status = 500;
    skip(60_000);
    expect(await check(newSigner().forAgent(vendor.url), 'acme')).toBe('unavailable');
    skip(60_000);
    expect(check(newSigner().forAgent(vendor.url), 'acme')).toBe('unavailable');
    expect(check(newSigner().forAgent(vendor.url), 'duckduckbot')).toBeUndefined();
    expect(check(signer.forAgent(vendor.url))).toEqual(acme);
  });
});

describe('the server', () => {
  async function identityOf(gate, userAgent, headers) {
    const { status } = await gate.visit(userAgent, FAKE, { headers: { host: 'example.com', ...headers } });
    const told = gate.origin.seen.at(-1)?.headers;
    return status === 200 ? (told['x-spidergate-crawler'] ?? told['x-spidergate-identity']) : status;
  }
  const policyWith = ({ url }) => ({
    dns: { timeout: '20s' },
    serverNames: 'example.com',
    crawlers: { 'chatgpt-agent': { signatureAgents: url } },
  });

  it("takes a good signature for a claim under a browser's User-Agent, and a bad one for none", async () => {
    const vendor = await startVendor({ keys: [signer.jwk] });
    const gate = await startGate(policyWith(vendor));
    const good = signer.forAgent(vendor.url);
    expect(await identityOf(gate, BROWSER, good)).toBe('chatgpt-agent');
    expect(await identityOf(gate, BROWSER, {})).toBe('anonymous');
    expect(await identityOf(gate, BROWSER, { ...good, host: 'other.example' })).toBe('anonymous');
    expect(await identityOf(gate, GOOGLE, { ...good, signature: 'sig1=:AAAA:' })).toBe(403);
  });

  it('takes a signature only for its own names, and for none if the policy has none', async () => {
    const vendor = await startVendor({ keys: [signer.jwk] });
    const good = signer.forAgent(vendor.url);
    const gate = await startGate({ ...policyWith(vendor), serverNames: 'mine.example' });
    expect(await identityOf(gate, BROWSER, good)).toBe('anonymous');
    gate.reload({ ...policyWith(vendor), serverNames: [], hosts: { 'example.com': gate.origin.url } });
    expect(await identityOf(gate, BROWSER, good)).toBe('chatgpt-agent');
    gate.reload({ ...policyWith(vendor), serverNames: [] });
    expect(await identityOf(gate, BROWSER, good)).toBe('anonymous');
    expect(gate.log.lines).toContainEqual(expect.objectContaining({ msg: expect.stringContaining('serverNames') }));
  });

  it('takes no signature that lasts more than a day', async () => {
    const vendor = await startVendor({ keys: [signer.jwk] });
    const gate = await startGate(policyWith(vendor));
    const lasting = (seconds, created = now()) => signer.forAgent(vendor.url, { created, expires: created + seconds });
    expect(await identityOf(gate, BROWSER, lasting(86_400))).toBe('chatgpt-agent');
    expect(await identityOf(gate, BROWSER, lasting(86_401))).toBe('anonymous');
  });

  it("neither verifies nor refuses a signer for the gate's wrong clock or missing serverNames", async () => {
    const vendor = await startVendor({ keys: [signer.jwk] });
    const crawlers = { acme: { userAgents: 'AcmeBot', ranges: '192.0.2.0/24', signatureAgents: vendor.url } };
    const gate = await startGate({ ...policyWith(vendor), crawlers });
    const good = signer.forAgent(vendor.url);
    expect([await identityOf(gate, 'AcmeBot', good), await identityOf(gate, 'AcmeBot', {})]).toEqual(['acme', 403]);
    stepClock(8 * 3_600_000);
    expect(await identityOf(gate, 'AcmeBot', good)).toBe('unverifiable');
    stepClock(-16 * 3_600_000);
    expect(await identityOf(gate, 'AcmeBot', good)).toBe('unverifiable');
    stepClock(8 * 3_600_000);
    gate.reload({ crawlers });
    expect(await identityOf(gate, 'AcmeBot', good)).toBe('unverifiable');
  });

  it('keeps keys over a restart', async () => {
    const vendor = await startVendor({ keys: [signer.jwk] });
    const policy = { ...policyWith(vendor), stateDir: tempDir() };
    const first = await startGate(policy);
    await identityOf(first, BROWSER, signer.forAgent(vendor.url));
    await first.site.close();
    vendor.status = 500;
    expect(await identityOf(await startGate(policy), BROWSER, signer.forAgent(vendor.url))).toBe('chatgpt-agent');
  });
});

describeWithCorpora("Cloudflare's test vectors", () => {
  const vectors = () =>
    ['v1', 'v2'].flatMap((version) =>
      JSON.parse(readFileSync(corpusPath(`web-bot-auth/vectors-${version}.json`), 'utf8')),
    );
  const headersOf = (vector) => ({
    signature: vector.signature,
    'signature-input': vector.signature_input,
    'signature-agent': vector.signature_agent,
  });

  it.each([0, 1, 2, 3, 4, 5, 6, 7])('number %i verifies, and fails once tampered with', (index) => {
    const vector = vectors()[index];
    stepClock(vector.created_ms + 1000 - Date.now());
    const headers = headersOf(vector);
    const check = (changed, visit) => verifies({ ...headers, ...changed }, visit, vector.key);
    expect(check({})).toBe(true);
    expect(check({}, { host: 'example.org' })).toBe(false);
    expect(check({ signature: vector.signature.replace(/=:.{4}/, '=:AAAA') })).toBe(false);
    expect(check({ 'signature-input': vector.signature_input.replace('expires=', 'expires=1') })).toBe(false);
    expect(check({ 'signature-agent': vector.signature_agent?.replace('.test', '.example') ?? `"${AGENT}"` })).toBe(
      false,
    );
    skip(vector.expires_ms - vector.created_ms);
    expect(check({})).toBe(false);
  });

  it('use keys that count only on loopback, since anyone can sign with them', () => {
    for (const { key } of vectors()) expect(() => directoryOf([key], AGENT)).toThrow('no usable key');
  });
});
