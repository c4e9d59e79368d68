import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { Remote } from '../../src/remote/remote.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function setUp(saved) {
  const start = Date.now();
  const source = {
    answer: { status: 200, text: '1' },
    times: [],
    async fetch() {
      source.times.push((Date.now() - start) / 1000);
      return { status: source.answer.status, body: Buffer.from(source.answer.text), validators: {} };
    },
    parse: ({ body }) => JSON.parse(body),
  };
  return { source, remote: new Remote(source, { refresh: 100_000, cooldown: 10_000 }, saved) };
}

it('shares one fetch, then cools down', async () => {
  const { source, remote } = setUp();
  expect(remote.reachable).toBe(false);
  expect(remote.refresh()).toBe(remote.refresh());
  await vi.advanceTimersByTimeAsync(9999);
  expect(remote.refresh()).toBeUndefined();
  await vi.advanceTimersByTimeAsync(1);
  await remote.refresh();
  expect(source.times).toEqual([0, 10]);
  expect(remote).toMatchObject({ value: 1, reachable: true });
});

it('keeps the copy, and its age, when the next one does not parse', async () => {
  const { source, remote } = setUp();
  await remote.refresh();
  source.answer.text = '<html>';
  await vi.advanceTimersByTimeAsync(20_000);
  await remote.refresh();
  expect(remote).toMatchObject({ value: 1, age: 20_000, reachable: false, error: expect.stringContaining('JSON') });
});

it('counts 304 as a confirmation', async () => {
  const { source, remote } = setUp({ value: 7, validators: {}, confirmedAt: performance.now() - 500_000 });
  source.answer = { status: 304, text: '' };
  await remote.refresh();
  expect(remote).toMatchObject({ value: 7, age: 0 });
});

it('keeps a saved copy fresh from when it is due, until it is closed', async () => {
  const { source, remote } = setUp({ value: 7, validators: {}, confirmedAt: performance.now() - 70_000 });
  remote.keepFresh();
  await vi.advanceTimersByTimeAsync(250_000);
  remote.close();
  expect(source.times).toEqual([30, 130, 230]);
  expect(vi.getTimerCount()).toBe(0);
  expect(remote.refreshNow()).toBeUndefined();
});

it('retries ever more slowly, up to the time of a refresh', async () => {
  const { source, remote } = setUp();
  source.answer.text = '';
  remote.keepFresh();
  await vi.advanceTimersByTimeAsync(350_000);
  expect(source.times).toEqual([0, 10, 30, 70, 150, 250, 350]);
});

it('follows a new timing at once', async () => {
  const { source, remote } = setUp();
  remote.keepFresh();
  await vi.advanceTimersByTimeAsync(5000);
  remote.timing = { refresh: 20_000, cooldown: 0 };
  await vi.advanceTimersByTimeAsync(40_000);
  expect(source.times).toEqual([0, 20, 40]);
});

it.each([-86_400_000, 86_400_000])('is due on time after the clock was set by %i ms', async (step) => {
  const { remote } = setUp();
  await remote.refresh();
  vi.setSystemTime(Date.now() + step);
  expect(remote.refreshIfDue()).toBeUndefined();
  vi.advanceTimersByTime(100_000);
  expect(remote.refreshIfDue()).toBeInstanceOf(Promise);
});
