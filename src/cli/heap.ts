import { getHeapSpaceStatistics, setFlagsFromString } from 'node:v8';

/** Both halves together. This is Node 20's own limit; Node 24 lets it grow to 128 MB, for a twentieth less CPU. */
const YOUNG_BYTES = 32 << 20;
const CHECK_EVERY = 100;

/** For a process that is ours alone: keeps V8's heap close to what is live. */
export function keepHeapSmall(): void {
  // By default the old generation grows to four times what is live.
  setFlagsFromString('--heap-growing-percent=50');
  // The young one's limit can be set only on Node's command line. Its growth can be stopped at any time.
  let factor = 2;
  setInterval(() => {
    const young = getHeapSpaceStatistics().find(({ space_name }) => space_name === 'new_space');
    const wanted = (young?.space_size ?? 0) >= YOUNG_BYTES * 0.9 ? 1 : 2;
    if (wanted !== factor) setFlagsFromString(`--semi-space-growth-factor=${wanted}`);
    factor = wanted;
  }, CHECK_EVERY).unref();
}
