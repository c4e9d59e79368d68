import { setTimeout as sleep } from 'node:timers/promises';
import { BAIDU, BROWSER, type Check, none, type Replica, type Rig, type Scenario, until } from './rig.ts';
import { noneLost, startTraffic, type Tally, Witness } from './traffic.ts';

const KNOWN_NETWORK = '116.179.32';
const FALLBACK_WITHIN = 500;

/** People and three verified addresses keep visiting while `trouble` runs. */
async function during(rig: Rig, gate: Replica, trouble: () => Promise<void>): Promise<[Check[], Tally]> {
  const addresses = [0, 1, 2].map((n) => rig.realBaidu(n));
  for (const address of addresses) await gate.visit(BAIDU, address);
  const stopPeople = startTraffic(4, 5, () => gate.visit(BROWSER, '198.51.100.1'));
  const stopCrawlers = startTraffic(6, 5, (client) => gate.visit(BAIDU, addresses[client % 3] as string));
  const stop = () => Promise.all([stopPeople(), stopCrawlers()]);
  rig.atEnd(stop);
  await trouble();
  const [people, crawlers] = await stop();
  return [[noneLost("people's", people), noneLost("verified crawlers'", crawlers)], people];
}

/** Every way that a resolver fails, each met by a gate whose verdicts are due for a refresh. */
export const dnsOutage: Scenario = async (rig, quick) => {
  const upstream = await rig.origin();
  const checks: Check[] = [];
  for (const fault of quick ? (['silence'] as const) : (['silence', 'servfail', 'refused', 'nxdomain'] as const)) {
    const gate = await rig.replica({
      upstream,
      dns: { goodFor: '500ms' },
      paces: { polite: { interval: '0s', maxWait: '30s' } },
    });
    let newcomers = 0;
    const [losses] = await during(rig, gate, async () => {
      rig.dns.outage = fault;
      const stop = startTraffic(1, 100, () => gate.visit(BAIDU, rig.realBaidu(newcomers++ % 250, KNOWN_NETWORK)));
      await sleep(quick ? 3000 : 8000);
      const check = noneLost(`${fault}: new addresses of a known network,`, await stop());
      checks.push(check);
      rig.dns.outage = undefined;
    });
    checks.push(...losses.map((check) => ({ ...check, what: `${fault}: ${check.what}` })));
    await gate.stop();
  }
  return checks;
};

/** Redis freezes, thaws, dies and comes back empty. */
export const storeOutage: Scenario = async (rig, quick) => {
  const rounds = quick ? 1 : 5;
  const witness = new Witness(5);
  const redis = await rig.redis();
  const gate = await rig.replica({
    upstream: await rig.origin(witness.handler),
    store: redis.url,
    paces: { polite: { interval: '10ms', maxWait: '30s' } },
    log: { visits: 'none' },
  });
  const outage = async (begin: () => unknown, end: () => unknown): Promise<void> => {
    const joins = gate.said('store is connected');
    await begin();
    await until('the outage is noticed', () => gate.said('store is unavailable') >= joins);
    await sleep(quick ? 600 : 2000);
    await end();
    await until('the store is rejoined', () => gate.said('store is connected') > joins);
    await sleep(300);
  };

  const [losses, people] = await during(rig, gate, async () => {
    for (let round = 0; round < rounds; round++) {
      await outage(
        () => redis.freeze(),
        () => redis.thaw(),
      );
      await outage(
        () => redis.kill(),
        () => redis.restart(),
      );
    }
  });
  const pause = Math.max(...witness.gaps);
  const lines = gate.said('store is unavailable');

  return [
    ...losses,
    none('times that the origin saw two at once', witness.overlaps),
    { what: `error lines, for ${rounds * 2} outages`, measured: lines, met: lines === rounds * 2 },
    {
      what: 'longest pause in crawling',
      measured: `${pause.toFixed(0)} ms`,
      met: pause < FALLBACK_WITHIN,
      figure: true,
    },
    { what: "people's slowest request", measured: `${people.slowest.toFixed(0)} ms` },
  ];
};
