import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { loadPolicy } from '../../src/config/load.ts';
import { ClientResolver } from '../../src/net/client.ts';
import { RangeSet, rangesOf } from '../../src/net/ranges.ts';

const CLOUDFLARE = '172.70.1.1';
const noFeeds = () => ({ ranges: undefined, refresh() {} });
const visitOf = (peer, headers) => ({ peer, host: 'www.site.example', header: (name) => headers[name] });

function resolve(policy, peer, headers = {}, feeds = noFeeds) {
  const { address, hidden } = new ClientResolver(loadPolicy(policy), feeds).resolve(visitOf(peer, headers));
  return hidden ?? address.text;
}

const xff = (value) => ({ 'x-forwarded-for': value });
const loopback = { trustedProxies: ['127.0.0.0/8'] };

describe('X-Forwarded-For from a trusted peer', () => {
  it.each([
    ['66.249.66.1, 203.0.113.7', '203.0.113.7'],
    ['203.0.113.7, 127.0.0.2', '203.0.113.7'],
    ['203.0.113.7:50001', '203.0.113.7'],
    ['[2001:db8::1]:443', '2001:db8::1'],
    ['2001:db8::1:443', '2001:db8::1:443'],
    ['::ffff:203.0.113.7', '203.0.113.7'],
    ['"garbage, 203.0.113.7', '203.0.113.7'],
    ['66.249.66.1, unknown', 'address-unusable'],
    ['66.249.66.1, 203.0.113.7,', '203.0.113.7'],
    ['203.0.113.7, , 127.0.0.2, ', '203.0.113.7'],
    [',', 'address-unusable'],
    ['0.0.0.0', 'address-unusable'],
    ['240.1.2.3', 'address-unusable'],
    ['64:ff9b::42f9:4201', 'address-unusable'],
    ['', 'address-unusable'],
    ['192.168.1.20', 'address-private'],
    ['fe80::1', 'address-private'],
    ['127.0.0.1', 'address-private'],
    [`66.249.66.1, ${CLOUDFLARE}`, 'address-cdn'],
    [`66.249.66.1${', 127.0.0.1'.repeat(40)}`, 'address-unusable'],
  ])('%j is %s', (header, expected) => {
    expect(resolve(loopback, '::ffff:127.0.0.1', xff(header))).toBe(expected);
  });
});

describe('trust', () => {
  it('comes from the policy alone', () => {
    const fly = { trustedProxies: ['198.51.100.1'], clientIpHeader: 'Fly-Client-IP' };
    const headers = { 'fly-client-ip': '203.0.113.7', ...xff('66.249.66.1') };
    expect(resolve(fly, '198.51.100.1', headers)).toBe('203.0.113.7');
    expect(resolve(fly, '198.51.100.2', headers)).toBe('198.51.100.2');
    expect(resolve(fly, '198.51.100.1', xff('66.249.66.1'))).toBe('address-unusable');
    expect(resolve({}, '10.0.0.1', headers)).toBe('address-private');
  });

  it('tells a request from this machine from one that a local proxy passed on', () => {
    expect(resolve({}, '127.0.0.1')).toBe('local-request');
    expect(resolve(loopback, '127.0.0.1')).toBe('local-request');
    expect(resolve({}, '::1', xff('66.249.66.1'))).toBe('address-private');
    expect(resolve(loopback, '127.0.0.1', { 'x-real-ip': '66.249.66.1' })).toBe('address-private');
  });

  it('covers a Unix socket only by name, and never a socket that has lost its address', () => {
    const unix = { trustedProxies: ['unix'] };
    expect(resolve(unix, undefined, xff('203.0.113.7'))).toBe('203.0.113.7');
    expect(resolve(unix, undefined, xff('unix:'))).toBe('address-unusable');
    expect(resolve(loopback, undefined, xff('203.0.113.7'))).toBe('address-unusable');
    expect(resolve(unix, '', xff('203.0.113.7'))).toBe('address-unusable');
  });
});

describe('Forwarded', () => {
  it.each([
    ['for=66.249.66.1, for=203.0.113.7;proto=https', '203.0.113.7'],
    ['proto=https;For="[2001:db8::1]:443"', '2001:db8::1'],
    ['for="203.0.113.7:_port", for=127.0.0.2', '203.0.113.7'],
    ['for="66.249.66.1, for=203.0.113.7', '203.0.113.7'],
    ['for=203.0.113.7;host="x,for=66.249.66.1"', '203.0.113.7'],
    ['for=203.0.113.7;host="x\\";for=66.249.66.1"', '203.0.113.7'],
    ['for=203.0.113.7;host=x;for=66.249.66.1', 'address-unusable'],
    ['for=66.249.66.1, for=_hidden', 'address-unusable'],
    ['for=66.249.66.1, proto=https', 'address-unusable'],
  ])('%j is %s', (forwarded, expected) => {
    expect(resolve({ ...loopback, clientIpHeader: 'forwarded' }, '127.0.0.1', { forwarded })).toBe(expected);
  });
});

describe('CDNs', () => {
  const cloudflare = { trustedProxies: ['loopback', 'cloudflare'] };

  it('are trusted for one hop', () => {
    expect(resolve(cloudflare, CLOUDFLARE, xff('66.249.66.1, 203.0.113.7'))).toBe('203.0.113.7');
    expect(resolve(cloudflare, '127.0.0.1', xff(`66.249.66.1, 203.0.113.7, ${CLOUDFLARE}`))).toBe('203.0.113.7');
    expect(resolve(cloudflare, CLOUDFLARE, xff('66.249.66.1, 127.0.0.1'))).toBe('address-private');
    expect(resolve(cloudflare, CLOUDFLARE, xff(`66.249.66.1, ${CLOUDFLARE}`))).toBe('address-cdn');
    expect(resolve({}, CLOUDFLARE, xff('66.249.66.1'))).toBe('address-cdn');
  });

  it("do not let another customer's Worker choose its address", () => {
    const worker = '2a06:98c0:3600::103';
    expect(resolve(cloudflare, CLOUDFLARE, xff(`66.249.66.1, ${worker}`))).toBe('address-worker');
    expect(resolve(cloudflare, CLOUDFLARE, { ...xff('66.249.66.1'), 'cf-worker': 'other.example' })).toBe(
      'address-worker',
    );
    expect(resolve(cloudflare, CLOUDFLARE, { ...xff('66.249.66.1'), 'cf-worker': 'site.example' })).toBe('66.249.66.1');
    const byHeader = { ...cloudflare, clientIpHeader: 'cf-connecting-ip' };
    expect(resolve(byHeader, '127.0.0.1', { 'cf-connecting-ip': '66.249.66.1', 'cf-worker': 'other.example' })).toBe(
      'address-worker',
    );
  });

  it("believe the Workers of the operator's own zones", () => {
    const own = { ...cloudflare, cloudflareZones: ['Mine.example'] };
    const from = (zone, chain, policy = own) => resolve(policy, CLOUDFLARE, { ...xff(chain), 'cf-worker': zone });
    expect(from('mine.example', '66.249.66.1')).toBe('66.249.66.1');
    expect(from('mine.example', '66.249.66.1, 2a06:98c0:3600::103')).toBe('66.249.66.1');
    expect(from('notmine.example', '66.249.66.1')).toBe('address-worker');
    // The Host, www.site.example, is a name that another customer has pointed at this server.
    expect(from('site.example', '66.249.66.1', { ...own, serverNames: 'mine.example' })).toBe('address-worker');
  });

  it("read Cloudflare's headers on Cloudflare's hop alone", () => {
    const secret = { trustedProxies: ['0.0.0.0/0'], proxySecret: { header: 'x-secret', value: 's' } };
    const sent = { ...xff('203.0.113.7'), 'cf-worker': 'x', 'x-secret': 's' };
    expect(resolve({ trustedProxies: ['fastly'] }, '151.101.1.1', sent)).toBe('203.0.113.7');
    expect(resolve(secret, '198.51.100.1', sent)).toBe('203.0.113.7');
    expect(resolve(secret, CLOUDFLARE, sent)).toBe('address-worker');
    const pseudo = { ...xff('250.1.2.3'), 'cf-connecting-ipv6': '2001:db8::1' };
    expect(resolve(cloudflare, CLOUDFLARE, pseudo)).toBe('2001:db8::1');
    expect(resolve(cloudflare, '127.0.0.1', { ...pseudo, ...xff(`250.1.2.3, ${CLOUDFLARE}`) })).toBe('2001:db8::1');
    expect(resolve(cloudflare, '127.0.0.1', pseudo)).toBe('address-unusable');
    expect(resolve(cloudflare, CLOUDFLARE, { ...pseudo, ...xff('203.0.113.7') })).toBe('203.0.113.7');
  });

  it("cut CloudFront's port at the last colon, and call nobody fake while its list is missing", () => {
    const policy = { trustedProxies: ['cloudfront'], clientIpHeader: 'cloudfront-viewer-address' };
    const headers = { 'cloudfront-viewer-address': '2001:db8::1:443', 'x-amz-cf-id': 'x' };
    const fetched = () => ({ ranges: new RangeSet(rangesOf(['198.51.100.0/24'])), refresh() {} });
    expect(resolve(policy, '198.51.100.1', headers, fetched)).toBe('2001:db8::1');
    expect(resolve(policy, '203.0.113.7', headers, fetched)).toBe('203.0.113.7');
    expect(resolve(policy, '198.51.100.1', headers)).toBe('address-cdn');
    expect(resolve({}, '198.51.100.1', headers)).toBe('address-cdn');
  });

  it('with no list are known by a secret, also for one hop', () => {
    const policy = { trustedProxies: ['loopback', '0.0.0.0/0'], proxySecret: { header: 'X-Secret', value: 'sesame' } };
    const chain = xff('66.249.66.1, 203.0.113.7');
    expect(resolve(policy, '198.51.100.1', { ...chain, 'x-secret': 'sesame' })).toBe('203.0.113.7');
    expect(
      resolve(policy, '127.0.0.1', { ...xff('66.249.66.1, 203.0.113.7, 198.51.100.1'), 'x-secret': 'sesame' }),
    ).toBe('203.0.113.7');
    expect(resolve(policy, '198.51.100.1', { ...chain, 'x-secret': 'sesamo' })).toBe('198.51.100.1');
    expect(resolve(policy, '198.51.100.1', chain)).toBe('198.51.100.1');
  });
});

it.each([
  ['x-forwarded-for', '203.0.113.7'],
  ['forwarded', 'for=203.0.113.7;host="site.example"'],
])('nothing that a client puts before the entry of the proxy changes the address (%s)', (name, entry) => {
  const resolver = new ClientResolver(loadPolicy({ ...loopback, clientIpHeader: name }), noFeeds);
  const junk = fc.string({
    unit: fc.constantFrom('"', '\\', ',', ';', ' ', '=', 'for=', '66.249.66.1', '127.0.0.1', '[', ']', ':', '\xff'),
  });
  fc.assert(
    fc.property(junk, (sent) => {
      expect(resolver.resolve(visitOf('127.0.0.1', { [name]: `${sent}, ${entry}` })).address.text).toBe('203.0.113.7');
    }),
    { seed: 1, numRuns: 2000 },
  );
});

describe('the headers that are not read', () => {
  const [REAL, FAKE, NODE] = ['116.179.32.101', '203.0.113.7', '198.51.100.80'];
  const cloudflare = { trustedProxies: ['loopback', 'cloudflare'] };
  const reading = (clientIpHeader, policy = loopback) => ({ ...policy, clientIpHeader });
  const alibaba = { ...reading('ali-cdn-real-ip'), proxySecret: { header: 'x-secret', value: 's' } };
  const viaAlibaba = { 'ali-cdn-real-ip': REAL, 'x-secret': 's', ...xff(`${REAL}, ${NODE}`) };
  const clientOf = (policy, headers, peer = '127.0.0.1') =>
    new ClientResolver(loadPolicy(policy), noFeeds).resolve(visitOf(peer, headers));

  it.each([
    [true, loopback, { ...xff(REAL), 'x-real-ip': FAKE }],
    [true, loopback, { ...xff(`${FAKE}, ${REAL}`), 'x-real-ip': FAKE }],
    [true, loopback, { ...xff(REAL), 'x-real-ip': `${REAL}, ${FAKE}` }],
    [true, loopback, { ...xff(REAL), 'x-real-ip': '192.168.1.20' }],
    [true, reading('x-real-ip'), { ...xff(`${REAL}, ${FAKE}`), 'x-real-ip': REAL }],
    [true, reading('cf-connecting-ip', cloudflare), { ...xff(`${REAL}, ${FAKE}`), 'cf-connecting-ip': REAL }],
    [true, reading('forwarded'), { ...xff(FAKE), forwarded: `for=${REAL}` }],
    [false, loopback, { ...xff(REAL), 'x-real-ip': `::ffff:${REAL}` }],
    [false, loopback, { ...xff(`${REAL}, 127.0.0.2`), 'x-real-ip': '127.0.0.2' }],
    [false, cloudflare, { ...xff(`${REAL}, ${CLOUDFLARE}`), 'x-real-ip': CLOUDFLARE }],
    [
      false,
      reading('cf-connecting-ip'),
      { ...xff(`${REAL}, ${CLOUDFLARE}`), 'x-real-ip': CLOUDFLARE, 'cf-connecting-ip': REAL },
    ],
    [false, reading('x-real-ip'), { ...xff(`${REAL}, 10.0.0.1`), 'x-real-ip': REAL }],
    [false, alibaba, { ...viaAlibaba, 'x-real-ip': NODE }],
  ])('dispute the client: %s, under %j with %j', (disputed, policy, headers) => {
    const client = clientOf(policy, headers);
    expect([client.address.text, client.disputed]).toEqual([REAL, disputed]);
  });

  it.each([
    [true, {}, xff(REAL), NODE],
    [true, {}, { 'eo-connecting-ip': REAL }, NODE],
    [true, {}, { forwarded: `for=${REAL}` }, NODE],
    [true, reading('x-visitor'), { 'x-visitor': REAL }, NODE],
    [true, loopback, xff(`${REAL}, ${NODE}`), '127.0.0.1'],
    [true, { ...alibaba, trustedProxies: ['0.0.0.0/0'] }, { ...viaAlibaba, 'x-secret': 'typo' }, NODE],
    [false, {}, xff(`192.168.1.20, ${NODE}`), NODE],
    [
      false,
      cloudflare,
      { ...xff(`${REAL}, ${CLOUDFLARE}`), 'x-real-ip': CLOUDFLARE, 'cf-connecting-ip': REAL },
      '127.0.0.1',
    ],
    [false, alibaba, { ...viaAlibaba, 'x-real-ip': NODE }, '127.0.0.1'],
    [false, alibaba, { ...viaAlibaba, ...xff(NODE) }, '127.0.0.1'],
    [false, reading('fly-client-ip'), { 'fly-client-ip': REAL, ...xff(`${REAL}, ${NODE}`) }, '127.0.0.1'],
  ])('name someone beyond the client: %s, under %j with %j from %s', (expected, policy, headers, peer) => {
    expect(clientOf(policy, headers, peer).forwardsAnother).toBe(expected);
  });
});
