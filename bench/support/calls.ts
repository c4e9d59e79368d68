import { median } from './table.ts';

const ROUNDS = 7;
const ROUND_MICROSECONDS = 40_000;

function cpuOf(work: (turn: number) => unknown, calls: number): number {
  const start = process.cpuUsage();
  for (let turn = 0; turn < calls; turn++) work(turn);
  const { user, system } = process.cpuUsage(start);
  return user + system;
}

/** The CPU time of one call of each function, in microseconds: the median of alternating rounds, after a warm-up. */
export function timeCalls(...contenders: ((turn: number) => unknown)[]): number[] {
  const plans = contenders.map((work) => {
    let calls = 1;
    while (cpuOf(work, calls) < ROUND_MICROSECONDS) calls *= 2;
    return { work, calls, samples: [] as number[] };
  });
  for (let round = 0; round < ROUNDS; round++) {
    for (const { work, calls, samples } of plans) samples.push(cpuOf(work, calls) / calls);
  }
  return plans.map(({ samples }) => median(samples));
}
