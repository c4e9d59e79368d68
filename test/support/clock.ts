import { onTestFinished, vi } from 'vitest';

/** The gate's two clocks, moved by hand until the test ends. They go on running, and so do sockets and timers. */

let offsets: { monotonic: number; date: number } | undefined;

function offsetsOfTest() {
  if (offsets) return offsets;
  const own = { monotonic: 0, date: 0 };
  const [monotonic, date] = [performance.now.bind(performance), Date.now];
  // Not spies, which would remember every call.
  vi.stubGlobal('performance', { __proto__: performance, now: () => monotonic() + own.monotonic });
  Date.now = () => date() + own.date;
  onTestFinished(() => {
    vi.unstubAllGlobals();
    Date.now = date;
    offsets = undefined;
  });
  offsets = own;
  return own;
}

/** Lets time pass. */
export function skip(milliseconds: number) {
  offsetsOfTest().monotonic += milliseconds;
  offsetsOfTest().date += milliseconds;
}

/** Sets the machine's clock forward, or back, while no time passes. */
export function stepClock(milliseconds: number) {
  offsetsOfTest().date += milliseconds;
}
