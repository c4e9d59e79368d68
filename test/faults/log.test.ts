import { Writable } from 'node:stream';
import { afterEach, expect, it, vi } from 'vitest';
import { throttled } from '../../src/log.ts';
import { LogOutput } from '../../src/server/log-output.ts';
import { recordingLog } from '../support/site.ts';

afterEach(() => vi.useRealTimers());

it('says a repeated message once a minute, with the number left unsaid', () => {
  vi.useFakeTimers();
  const log = recordingLog();
  const quiet = throttled(log);
  for (let second = 0; second <= 60; second++) {
    quiet.error({}, 'again');
    vi.advanceTimersByTime(1000);
  }
  expect(log.lines.map(({ suppressed }) => suppressed)).toEqual([undefined, 59]);
});

it('gives up the last flush after two seconds if the output is blocked', async () => {
  vi.useFakeTimers();
  const output = new LogOutput(new Writable({ write() {} }), String);
  const ended = vi.fn();
  output.write('line\n');
  void output.flush().then(ended);
  await vi.advanceTimersByTimeAsync(1999);
  expect(ended).not.toHaveBeenCalled();
  await vi.advanceTimersByTimeAsync(1);
  expect(ended).toHaveBeenCalled();
});
