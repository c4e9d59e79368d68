import { BAIDU, inParallel, none, type Replica, type Scenario, until } from './rig.ts';
import { Witness } from './traffic.ts';

const INTERVAL = 200;
const JITTER = 50;
const MAX_HOLD = 3000;

/** Three replicas, one address. */
export const replicas: Scenario = async (rig, quick) => {
  const count = quick ? 12 : 150;
  const witness = new Witness(INTERVAL / 2);
  const policy = {
    upstream: await rig.origin(witness.handler),
    store: (await rig.redis()).url,
    paces: { polite: { interval: `${INTERVAL}ms`, maxWait: '30s', maxHold: `${MAX_HOLD}ms` } },
  };
  const all = await Promise.all([1, 2, 3].map(() => rig.replica(policy)));
  const [holder, heir] = all as [Replica, Replica];
  const address = rig.realBaidu(0);

  let lost = 0;
  const began = performance.now();
  await inParallel(count, 12, async (n) => {
    if ((await all[n % 3]?.visit(BAIDU, address)) !== 200) lost++;
  });
  const early = witness.starts.filter((start, n) => start - began < n * INTERVAL - 1).length;
  const gap = Math.min(...witness.gaps);

  const sent = performance.now();
  const hanging = holder.visit(BAIDU, address, '/hang');
  await until('the slot is held', () => witness.starts.length > count - lost);
  await Promise.all([holder.stop(), hanging]);
  const status = await heir.visit(BAIDU, address);
  const waited = performance.now() - sent;
  const freed = witness.gaps.at(-1) ?? 0;

  return [
    none(`requests lost, of ${count}`, lost),
    none('times that the origin saw two at once', witness.overlaps),
    none('starts ahead of the pace', early),
    {
      what: `least gap, at an interval of ${INTERVAL} ms`,
      measured: `${gap.toFixed(0)} ms`,
      met: gap >= INTERVAL - JITTER,
      figure: true,
    },
    { what: 'status after kill -9 on the holder', measured: status, met: status === 200 && waited >= MAX_HOLD },
    {
      what: `its slot was free after, at a maxHold of ${MAX_HOLD} ms`,
      measured: `${freed.toFixed(0)} ms`,
      met: freed <= MAX_HOLD + JITTER,
      figure: true,
    },
  ];
};
