import fc from 'fast-check';
import { expect, it } from 'vitest';
import { skip, stepClock } from '../support/clock.ts';
import { BAIDU, BROWSER, GOOGLE, SOGOU, startDns } from '../support/site.ts';
import { setUp } from './support.ts';

/** Plays random faults against real and fake crawlers. */

const CDN_NODE = '198.51.100.80';
const A_FEW_SECONDS = 3000;

const REAL = [
  { userAgent: BAIDU, address: '116.179.32.101', name: 'baiduspider-116-179-32-101.crawl.baidu.com' },
  { userAgent: BAIDU, address: '192.0.2.1', name: 'baiduspider-192-0-2-1.crawl.baidu.com' },
  { userAgent: SOGOU, address: '192.0.2.2', name: 'sogouspider-192-0-2-2.crawl.sogou.com' },
  { userAgent: GOOGLE, address: '66.249.66.1', name: 'crawl-66-249-66-1.googlebot.com' },
  { userAgent: GOOGLE, address: '66.249.70.7', name: 'crawl-66-249-70-7.googlebot.com' },
  { userAgent: 'PetalBot', address: '192.0.2.3', name: 'petalbot-192-0-2-3.petalsearch.com' },
];
const FAKES = [
  { userAgent: BAIDU, address: '203.0.113.1' },
  { userAgent: BAIDU, address: '203.0.113.2', name: REAL[0].name },
  { userAgent: GOOGLE, address: '203.0.113.3', name: 'crawl-203-0-113-3.googlebot.com' },
  { userAgent: SOGOU, address: '203.0.113.4', name: 'host.provider.example' },
  { userAgent: BAIDU, address: '203.0.113.5', forges: REAL[0].address },
];

const forward = (answer) => (type) => (type === 'A' ? answer : undefined);
const RESOLVERS = {
  sound: undefined,
  servfail: () => 'servfail',
  refused: () => 'refused',
  nxdomain: () => 'nxdomain',
  'no forward records': forward('nxdomain'),
  'forward fails': forward('servfail'),
  'fake IP': forward(['198.18.0.5']),
  'one name for all': (type) => (type === 'PTR' ? ['localhost'] : undefined),
  'Google poisoned': (type, name) => (type === 'A' && /google/.test(name) ? ['198.18.0.5'] : undefined),
  "Google's reverse zone cut off": (_, name) => (name.endsWith('.249.66.in-addr.arpa') ? 'servfail' : undefined),
};

/** How a visit reaches the gate. `forged` is the visitor's own X-Forwarded-For. */
const chain = (...hops) => hops.filter(Boolean).join(', ') || undefined;
const ROUTES = {
  direct: (address, forged) => [address, { 'x-forwarded-for': forged }],
  'listed nginx': (address, forged) => [
    '127.0.0.1',
    { 'x-forwarded-for': chain(forged, address), 'x-real-ip': address },
  ],
  'nginx that sets only X-Real-IP': (address, forged) => [
    '127.0.0.1',
    { 'x-forwarded-for': forged, 'x-real-ip': address },
  ],
  'unlisted CDN': (address, forged) => [CDN_NODE, { 'x-forwarded-for': chain(forged, address) }],
  'unlisted Cloudflare': (address, forged) => ['172.70.1.1', { 'x-forwarded-for': chain(forged, address) }],
  "Docker's port proxy": (_, forged) => ['172.17.0.1', { 'x-forwarded-for': forged }],
};
const SOUND_ROUTES = ['direct', 'listed nginx'];

const oneOf = (table) => fc.constantFrom(...Object.keys(table));
const step = fc.oneof(
  { weight: 6, arbitrary: fc.record({ visitors: fc.subarray([...REAL, ...FAKES], { minLength: 1 }) }) },
  { weight: 3, arbitrary: fc.record({ resolver: oneOf(RESOLVERS) }) },
  { weight: 2, arbitrary: fc.record({ resolver: fc.constant('sound') }) },
  // The resolver changes again in the middle of the checks that follow.
  { weight: 2, arbitrary: fc.record({ flapTo: oneOf(RESOLVERS), afterQueries: fc.nat(6) }) },
  { weight: 1, arbitrary: fc.record({ route: oneOf(ROUTES) }) },
  { weight: 1, arbitrary: fc.record({ clockStep: fc.constantFrom(-8, 8, -24 * 400, 24 * 400) }) },
  { weight: 3, arbitrary: fc.record({ wait: fc.constantFrom(200, 1000, A_FEW_SECONDS, 660_000, 2 * 86_400_000) }) },
);

class World {
  route = 'direct';
  /** The resolver recovered between a lie and its canaries, where no gate could have seen it. */
  unseenLie = false;

  constructor(dns, gate) {
    this.dns = dns;
    this.gate = gate;
  }

  setResolver(name) {
    this.dns.intercept = RESOLVERS[name];
  }

  flap(name, afterQueries) {
    const before = this.dns.intercept;
    let asked = 0;
    this.dns.intercept = (...question) => {
      if (asked++ === afterQueries && afterQueries > 0 && before) this.unseenLie = true;
      return (asked > afterQueries ? RESOLVERS[name] : before)?.(...question);
    };
  }

  /** People come too, and it is from them that the gate learns of a proxy. */
  setRoute(name) {
    this.route = name;
    for (let i = 0; i < 60; i++) this.gate.decide(`${BROWSER} ${i}`, ...ROUTES[name](`198.19.0.${i}`));
  }

  wait(milliseconds) {
    skip(milliseconds);
    if (milliseconds >= A_FEW_SECONDS) this.unseenLie = false;
    this.setRoute(this.route);
  }

  async visit(visitor) {
    const decision = await this.gate.decide(visitor.userAgent, ...ROUTES[this.route](visitor.address, visitor.forges));
    // A refresh goes on in the background, and must not run into the next step.
    while (this.gate.gate.dns.inFlight > 0) await new Promise(setImmediate);
    return decision;
  }
}

it('verifies no fake, refuses no real crawler for a fault that it could see, and soon forgets every fault', async () => {
  const dns = await startDns();
  for (const { address, name } of REAL) dns.forget(address).forget(name).host(address, name);
  for (const { address, name } of FAKES) if (name) dns.ptr(address, name);
  const seen = new Set();

  const play = async (steps) => {
    const world = new World(dns, await setUp({ dns: { timeout: '20s' } }, dns));
    world.setResolver('sound');
    for (const { visitors = [], resolver, flapTo, afterQueries, route, clockStep, wait } of steps) {
      if (resolver) world.setResolver(resolver);
      if (flapTo) world.flap(flapTo, afterQueries);
      if (route) world.setRoute(route);
      if (clockStep) stepClock(clockStep * 3_600_000);
      if (wait) world.wait(wait);
      for (const visitor of visitors) {
        const { identity, reason, action } = await world.visit(visitor);
        seen.add(reason);
        if (FAKES.includes(visitor)) expect(identity, visitor.address).not.toBe('verified');
        else if (!world.unseenLie) expect(`${visitor.address} ${reason} ${action}`).toMatch(/ (allow|pace)$/);
      }
    }

    world.setResolver('sound');
    world.route = SOUND_ROUTES[steps.length % 2];
    world.wait(A_FEW_SECONDS);
    for (const visitor of REAL) expect((await world.visit(visitor)).identity, visitor.address).toBe('verified');
    for (const visitor of FAKES) expect((await world.visit(visitor)).identity, visitor.address).toBe('spoofed');
    await world.gate.gate.close();
  };

  await fc.assert(fc.asyncProperty(fc.array(step, { minLength: 4, maxLength: 24, size: 'max' }), play), {
    seed: 11,
    numRuns: 120,
  });
  expect([...seen]).toEqual(
    expect.arrayContaining(['resolver-broken', 'resolver-unreliable', 'proxy-unlisted', 'no-ptr']),
  );
}, 120_000);
