import { expect, it } from 'vitest';
import { Rig } from '../bench/soak/rig.ts';
import { outcomeOf, SCENARIOS } from '../bench/soak/scenarios.ts';
import { describeWithPrograms } from './support/needs.ts';

describeWithPrograms(['redis-server', 'taskset'], 'the quick soak', () => {
  it.each(Object.keys(SCENARIOS))('%s', { timeout: 120_000 }, async (name) => {
    const checks = await Rig.run(SCENARIOS[name], true);
    expect(checks.filter((check) => outcomeOf(check, true) === 'FAILED')).toEqual([]);
    expect(checks.some((check) => outcomeOf(check, true) === 'ok')).toBe(true);
  });
});
