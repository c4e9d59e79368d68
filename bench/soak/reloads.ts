import type { PolicyInput } from '../../src/config/schema.ts';
import { BAIDU, BROWSER, none, type Scenario, until } from './rig.ts';
import { noneLost, startTraffic, Witness } from './traffic.ts';

/** Each reload changes the pace; some also change the origin, the DNS settings or the store. */
export const reloads: Scenario = async (rig, quick) => {
  const count = quick ? 12 : 100;
  const witness = new Witness(5);
  const origins = [await rig.origin(witness.handler), await rig.origin(witness.handler)];
  const redis = await rig.redis();
  const version = (n: number): PolicyInput => ({
    upstream: origins[n % 2],
    store: n % 6 < 3 ? undefined : redis.url,
    dns: { timeout: n % 4 < 2 ? '10s' : '11s' },
    paces: { polite: { interval: `${n % 5}ms`, maxWait: '30s' } },
    log: { visits: 'none' },
  });
  const gate = await rig.replica(version(0));
  const addresses = [0, 1, 2].map((n) => rig.realBaidu(n));

  const stopPeople = startTraffic(16, 1, () => gate.visit(BROWSER, '198.51.100.1'));
  const stopCrawlers = startTraffic(12, 1, (client) => gate.visit(BAIDU, addresses[client % 3] as string));
  const stop = () => Promise.all([stopPeople(), stopCrawlers()]);
  rig.atEnd(stop);
  for (let n = 1; n <= count; n++) {
    const [reloaded, served] = [gate.said('policy reloaded'), witness.starts.length];
    gate.rewrite(version(n));
    process.kill(gate.pid, 'SIGHUP');
    await until(
      'it has reloaded',
      () => gate.said('policy reloaded') > reloaded && witness.starts.length > served + 12,
    );
  }
  const [people, crawlers] = await stop();

  return [
    { what: 'reloads', measured: gate.said('policy reloaded') },
    noneLost("people's", people),
    noneLost("crawlers'", crawlers),
    none('times that the origin saw two at once', witness.overlaps),
  ];
};
