import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { skip } from '../support/clock.ts';
import { eventually, FAKE, GOOGLE, REAL_GOOGLE, startGate, tempDir } from '../support/site.ts';
import { startVendor } from './vendors.ts';

const LISTED = '192.0.2.9';
const NEW = '198.51.100.9';
const MINUTE = 60_000;
const DAY = 1440 * MINUTE;

const policyWith = (feed, more = {}) => ({
  dns: { timeout: '20s' },
  crawlers: { acme: { userAgents: 'AcmeBot', feeds: feed }, googlebot: { feeds: feed } },
  ...more,
});

/** `reasonFor` sends a request through the real server, and gives the reason that it logs. */
async function startWith(feed, more) {
  const gate = await startGate(policyWith(feed, more));
  const reasonFor = async (from, userAgent = 'AcmeBot/1.0') => {
    const before = gate.log.visits().length;
    await gate.visit(userAgent, from);
    await eventually(() => expect(gate.log.visits()).toHaveLength(before + 1));
    return gate.log.visits().at(-1).reason;
  };
  return { ...gate, reasonFor, warnings: () => gate.log.lines.filter(({ level }) => level === 'warn') };
}

describe('a feed', () => {
  it('is fetched when first needed, once for all who need it', async () => {
    const vendor = await startVendor('192.0.2.0/24');
    const gate = await startWith(vendor.url);
    await gate.visit('a browser', LISTED);
    expect(vendor.seen).toEqual([]);
    await Promise.all([...Array(20).keys()].map((i) => gate.visit('AcmeBot', `192.0.2.${i}`)));
    expect(gate.origin.seen.filter(({ headers }) => headers['x-spidergate-crawler'] === 'acme')).toHaveLength(20);
    expect(vendor.answers).toEqual([200]);
  });

  it('is fetched again on a miss before anyone is called fake, but not within the cool-down', async () => {
    const vendor = await startVendor(LISTED);
    const { reasonFor } = await startWith(vendor.url);
    expect([await reasonFor(LISTED), await reasonFor(FAKE), await reasonFor(FAKE)]).toEqual([
      'in-feed',
      'not-listed',
      'not-listed',
    ]);
    expect(vendor.answers).toEqual([200]);
    skip(MINUTE);
    expect(await reasonFor(FAKE)).toBe('not-listed');
    skip(MINUTE);
    vendor.body = NEW;
    expect([await reasonFor(NEW), await reasonFor(LISTED)]).toEqual(['in-feed', 'not-listed']);
    expect(vendor.answers).toEqual([200, 304, 200]);
  });

  it('refreshes itself with no visit', async () => {
    const vendor = await startVendor(LISTED);
    const { reasonFor } = await startWith(vendor.url, { feeds: { refresh: '20ms', cooldown: '0s' } });
    await reasonFor(LISTED);
    vendor.body = NEW;
    await eventually(() => expect(vendor.answers.filter((status) => status === 200)).toHaveLength(2));
  });

  it.each([
    [{ status: 503 }, 'status 503'],
    [{ body: '' }, 'no addresses'],
    [{ body: '0.0.0.0/0' }, 'too wide'],
  ])('keeps its list after %j, until a miss proves nothing', async (fault, cause) => {
    const vendor = await startVendor(LISTED);
    const { reasonFor, warnings } = await startWith(`${vendor.url}/ips?token=secret`);
    await reasonFor(LISTED);
    Object.assign(vendor, fault);
    skip(MINUTE);
    expect([await reasonFor(FAKE), await reasonFor(LISTED)]).toEqual(['not-listed', 'in-feed']);
    skip(2 * DAY);
    expect([await reasonFor(FAKE), await reasonFor(LISTED)]).toEqual(['feed-unavailable', 'in-feed']);
    skip(28 * DAY);
    expect(await reasonFor(LISTED)).toBe('feed-unavailable');
    expect(warnings()).toMatchObject([{ source: `${vendor.url}/ips`, error: expect.stringContaining(cause) }]);
  });

  it('calls nobody fake while its newer copy is on the way', async () => {
    const vendor = await startVendor(LISTED);
    const { reasonFor } = await startWith(vendor.url, { dns: { timeout: '300ms' } });
    await eventually(async () => expect(await reasonFor(LISTED)).toBe('in-feed'));
    vendor.silent = true;
    skip(MINUTE);
    expect(await reasonFor(NEW)).toBe('feed-unavailable');
  });

  it("makes a claim unverifiable from the list of the operator's other crawler", async () => {
    const [own, other] = [await startVendor(LISTED), await startVendor(NEW)];
    const crawlers = {
      gptbot: { feeds: own.url },
      'chatgpt-user': { feeds: other.url },
      claudebot: { feeds: own.url },
    };
    const { reasonFor } = await startWith(own.url, { crawlers });
    expect([await reasonFor(NEW, 'GPTBot'), await reasonFor(NEW, 'ClaudeBot')]).toEqual(['other-pool', 'not-listed']);
  });

  it('never delays the answer of DNS by being out of reach', async () => {
    const vendor = Object.assign(await startVendor(''), { silent: true });
    const { reasonFor } = await startWith(vendor.url, { dns: { timeout: '1h' }, feeds: { timeout: '1h' } });
    expect([await reasonFor(REAL_GOOGLE, GOOGLE), await reasonFor(FAKE, GOOGLE)]).toEqual(['dns-confirmed', 'no-ptr']);
    await eventually(() => expect(vendor.seen).toHaveLength(1));
  });

  it('is proof where DNS says no', async () => {
    const vendor = await startVendor(LISTED);
    const { reasonFor, dns } = await startWith(vendor.url);
    await reasonFor(LISTED);
    expect(await reasonFor(LISTED, GOOGLE)).toBe('in-feed');
    expect(dns.queries.filter((query) => query.includes('2.0.192'))).toEqual([]);
  });

  it('is not fetched if it is built in and fetchFeeds is off', async () => {
    const { reasonFor } = await startWith([]);
    expect(await reasonFor(FAKE, 'GPTBot/1.0')).toBe('feeds-off');
  });

  it('outlasts a reload', async () => {
    const vendor = await startVendor(LISTED);
    const { reasonFor, reload, origin } = await startWith(vendor.url);
    await reasonFor(LISTED);
    await reload(policyWith(vendor.url, { upstream: origin.url, mode: 'observe' }));
    expect(await reasonFor(LISTED)).toBe('in-feed');
    expect(vendor.answers).toEqual([200]);
  });

  it('may be a file, which a reload reads again', async () => {
    const file = join(tempDir({ 'ips.txt': LISTED }), 'ips.txt');
    const { reasonFor, reload } = await startWith(file);
    expect(await reasonFor(LISTED)).toBe('in-feed');
    writeFileSync(file, NEW);
    await reload(policyWith(file));
    expect(await reasonFor(NEW)).toBe('in-feed');
  });

  it('names the cause if its file is missing', async () => {
    const { reasonFor, warnings } = await startWith(join(tempDir(), 'ips.txt'));
    expect(await reasonFor(LISTED)).toBe('feed-unavailable');
    expect(warnings()).toMatchObject([{ error: expect.stringContaining('no such file') }]);
  });
});

describe('stateDir', () => {
  async function afterFirstRun() {
    const stateDir = tempDir();
    const vendor = await startVendor(LISTED);
    const first = await startWith(vendor.url, { stateDir });
    expect([await first.reasonFor(LISTED), await first.reasonFor(REAL_GOOGLE, GOOGLE)]).toEqual([
      'in-feed',
      'dns-confirmed',
    ]);
    await first.site.close();
    return { stateDir, vendor };
  }

  it('carries lists and verdicts over a restart into an outage', async () => {
    const { stateDir, vendor } = await afterFirstRun();
    vendor.status = 503;
    const { reasonFor, dns } = await startWith(vendor.url, { stateDir });
    dns.outage = 'servfail';
    expect([await reasonFor(LISTED), await reasonFor(REAL_GOOGLE, GOOGLE)]).toEqual(['in-feed', 'dns-confirmed']);
  });

  it("keeps a list's age and its ETag", async () => {
    const { stateDir, vendor } = await afterFirstRun();
    skip(3 * DAY);
    vendor.status = 503;
    const { reasonFor } = await startWith(vendor.url, { stateDir });
    expect(await reasonFor(FAKE)).toBe('feed-unavailable');
    skip(MINUTE);
    vendor.status = 200;
    expect(await reasonFor(FAKE)).toBe('not-listed');
    expect(vendor.answers).toEqual([200, 503, 304]);
  });

  it('costs only warnings when it is damaged', async () => {
    const { stateDir, vendor } = await afterFirstRun();
    for (const name of readdirSync(stateDir)) writeFileSync(join(stateDir, name), '{"version":1,"data":{"text":5}}');
    const { reasonFor, warnings } = await startWith(vendor.url, { stateDir });
    expect(await reasonFor(LISTED)).toBe('in-feed');
    expect(warnings()).toHaveLength(2);
  });

  it('costs only warnings when it cannot be written', async () => {
    const vendor = await startVendor(LISTED);
    const { reasonFor, warnings } = await startWith(vendor.url, { stateDir: join(tempDir({ file: '' }), 'file') });
    expect(await reasonFor(LISTED)).toBe('in-feed');
    await eventually(() => expect(warnings().at(-1).msg).toContain('cannot be written'));
  });
});
