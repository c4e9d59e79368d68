import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { loadPolicy } from '../../src/config/load.ts';
import { parseAddress } from '../../src/net/address.ts';
import { ClientResolver } from '../../src/net/client.ts';
import { NodeVisit } from '../../src/net/node-visit.ts';
import { isVerdictHeader } from '../../src/net/verdict-headers.ts';
import { originHeaders } from '../../src/proxy/request-headers.ts';

const CLIENT = '203.0.113.7';
const ANONYMOUS = { identity: 'anonymous', reason: 'no-claim' };
const policy = loadPolicy({
  fetchFeeds: false,
  trustedProxies: ['loopback'],
  clientIpHeader: 'X-Visitor',
  proxySecret: { header: 'X-CDN-Secret', value: 'a long shared secret' },
});

function sent(lines, { trustedPeer = false, from = CLIENT, verdict = ANONYMOUS } = {}) {
  const rawHeaders = ['Host: site.example', ...lines].flatMap((line) => line.split(/: (.*)/s, 2));
  const visit = new NodeVisit({ rawHeaders, url: '/', socket: {} });
  const flat = originHeaders(rawHeaders, visit, { address: parseAddress(from), trustedPeer }, verdict, policy);
  return flat.flatMap((name, i) => (i % 2 ? [] : `${name}: ${flat[i + 1]}`));
}

/** What the origin gets beyond what it would have got anyway. */
const passed = (lines, options) => sent(lines, options).filter((line) => !sent([], options).includes(line));

describe('originHeaders', () => {
  it('names the crawler only when it is verified', () => {
    const verified = { identity: 'verified', crawler: 'sogou', claim: 'sogou' };
    expect(sent([], { verdict: verified }).slice(-2)).toEqual([
      'X-Spidergate-Identity: verified',
      'X-Spidergate-Crawler: sogou',
    ]);
    expect(sent([], { verdict: { identity: 'unverifiable', claim: 'sogou' } }).at(-1)).toBe(
      'X-Spidergate-Identity: unverifiable',
    );
  });

  it('sends no address header when there is no address', () => {
    const lines = ['X-Forwarded-For: unix:', 'X-Real-IP: unix:', 'Forwarded: for=unknown', 'Client-IP: '];
    expect(sent(lines, { trustedPeer: true, from: '' }).join()).not.toMatch(/-For:|IP|Forwarded:/);
  });

  it('believes X-Forwarded-* from a trusted peer alone, and in no other spelling', () => {
    const lines = ['X-Forwarded-Port: 443', 'X-Forwarded-Proto: https', 'X-Forwarded-Host: public.example'];
    expect(passed(lines)).toEqual([]);
    expect(passed([...lines, 'Connection: X-Forwarded-Port, X-Forwarded-Proto'], { trustedPeer: true })).toEqual(lines);
    expect(
      passed(
        lines.map((line) => line.replaceAll('-', '_')),
        { trustedPeer: true },
      ),
    ).toEqual([]);
  });

  it.each(['CF-Connecting-IP', 'True-Client-IP', 'Client_IP', 'Ali-CDN-Real-IP', 'EO-Connecting-IP', 'X-Visitor'])(
    'passes %s only if it names the client',
    (name) => {
      for (const trustedPeer of [false, true]) {
        expect(passed([`${name}: 66.249.66.1`, `${name}: 66.249.66.1, ${CLIENT}`], { trustedPeer })).toEqual([]);
        expect(passed([`${name}: ${CLIENT}`], { trustedPeer })).toEqual([`${name}: ${CLIENT}`]);
      }
    },
  );

  it.each([
    ['X-Real-IP: 10.0.0.1', false, CLIENT, []],
    ['X-Real-IP: 10.0.0.1', true, CLIENT, [`X-Real-IP: ${CLIENT}`]],
    [`Forwarded: for=${CLIENT}`, false, CLIENT, [`Forwarded: for=${CLIENT}`]],
    [`Forwarded: for=${CLIENT};host=other.example`, false, CLIENT, []],
    ['Forwarded: for=66.249.66.1;host=other.example', true, CLIENT, [`Forwarded: for=${CLIENT}`]],
    [
      `Forwarded: for=1.1.1.1;proto=ftp, for="${CLIENT}:80";proto=https, for=10.0.0.1`,
      true,
      CLIENT,
      [`Forwarded: for=${CLIENT};proto=https`],
    ],
    ['Forwarded: for=x', true, '2001:db8::1', ['Forwarded: for="[2001:db8::1]"']],
    [
      'CloudFront-Viewer-Address: 2001:db8::1:4711',
      true,
      '2001:db8::1',
      ['CloudFront-Viewer-Address: 2001:db8::1:4711'],
    ],
  ])('%s, peer trusted: %s', (line, trustedPeer, from, expected) => {
    expect(passed([line], { trustedPeer, from })).toEqual(expected);
  });

  it('lets no spelling of a guarded header carry a made-up value', () => {
    const guarded =
      'X-Spidergate-Identity X-Spidergate-Crawler X-Spidergate-Other X-Forwarded-For X-Real-IP Forwarded True-Client-IP X-CDN-Secret X-Visitor Transfer-Encoding';
    const spelling = fc
      .tuple(fc.constantFrom(...guarded.split(' ')), fc.constantFrom(...'-_.~+'), fc.nat())
      .map(([name, joint, bits]) =>
        [...name].map((c, i) => (c === '-' ? joint : (bits >> i) & 1 ? c.toUpperCase() : c.toLowerCase())).join(''),
      );
    fc.assert(
      fc.property(fc.array(spelling), fc.boolean(), (names, trustedPeer) => {
        expect(
          sent(
            names.map((name) => `${name}: 66.249.66.1`),
            { trustedPeer },
          ).join(),
        ).not.toContain('66.249');
      }),
      { seed: 1, numRuns: 300 },
    );
  });

  it('tells verdict headers from their neighbours', () => {
    const names = ['x-spidergate-identity', 'X_SPIDERGATE.Crawler', 'X-Spidergates', 'My-X-Spidergate-Identity'];
    expect(names.map(isVerdictHeader)).toEqual([true, true, false, false]);
  });
});

describe('under a policy that names no proxy', () => {
  const SENT = [
    'X-Forwarded-For: 198.51.100.1',
    'X-Forwarded-Proto: https',
    'X-Forwarded-Host: shop.example',
    'X-Real-IP: 198.51.100.1',
    'Forwarded: for=198.51.100.1',
  ];
  const NEVER = ['X-Spidergate-Identity: verified', 'X_Forwarded_For: 1.1.1.1', 'CF_Connecting_IP: 1.1.1.1'];

  function received(peer, settings = {}, socket = {}) {
    const bare = loadPolicy(settings);
    const lines = ['Host: site.example', ...SENT, ...NEVER, 'Connection: X-Forwarded-For, X-Real-IP'];
    const rawHeaders = lines.flatMap((line) => line.split(': '));
    const visit = new NodeVisit({ rawHeaders, url: '/', socket: { remoteAddress: peer, ...socket } });
    const flat = originHeaders(rawHeaders, visit, new ClientResolver(bare).resolve(visit), ANONYMOUS, bare);
    return flat.flatMap((name, i) => (i % 2 ? [] : `${name}: ${flat[i + 1]}`)).slice(1, -1);
  }
  const gates = (chain, proto) => [
    `X-Forwarded-For: ${chain}`,
    `X-Forwarded-Proto: ${proto}`,
    'X-Forwarded-Host: site.example',
  ];

  it.each(['127.0.0.1', '::1', '::ffff:127.0.0.1', undefined])('passes on what a proxy at %s sent', (peer) => {
    expect(received(peer)).toEqual(SENT);
  });

  it('is one more proxy behind a private peer', () => {
    expect(received('172.17.0.1')).toEqual(gates('198.51.100.1, 172.17.0.1', 'https'));
  });

  it('believes no other peer, and none at all once a proxy or a secret is named', () => {
    expect(received(CLIENT)).toEqual(gates(CLIENT, 'http'));
    expect(received('127.0.0.1', { trustedProxies: '10.0.0.1' })).toEqual(gates('127.0.0.1', 'http'));
    expect(received('127.0.0.1', { proxySecret: { header: 'x-secret', value: 's' } })).toEqual(
      gates('127.0.0.1', 'http'),
    );
    expect(received(undefined, {}, { destroyed: true })).toEqual(gates('', 'http').slice(1));
  });
});
