import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { StateDir } from '../../src/storage/state-dir.ts';
import { recordingLog, tempDir } from '../support/site.ts';

function setUp(files, inside = '.') {
  const folder = join(tempDir(files), inside);
  const log = recordingLog();
  return { folder, log, state: new StateDir(folder, log), read: () => new StateDir(folder, log).read('a', BigInt) };
}

it('makes its folder, keeps the last of many writes, and leaves no drafts', async () => {
  const { folder, log, state, read } = setUp({}, 'new/state');
  expect(read()).toBeUndefined();
  for (let i = 1; i <= 20; i++) state.write('a', i);
  await state.flush();
  expect(read()).toBe(20n);
  expect(readdirSync(folder)).toEqual(['a.json']);
  expect(statSync(join(folder, 'a.json')).mode & 0o077).toBe(0);
  expect(log.lines).toEqual([]);
});

it.each(['', '{"version":1,"da', 'null', '{"data":1}', '{"version":1,"data":"no number"}'])(
  'warns of the damaged file %j, and replaces it',
  async (text) => {
    const { log, state, read } = setUp({ 'a.json': text });
    expect(state.read('a', BigInt)).toBeUndefined();
    await state.write('a', 1);
    expect(read()).toBe(1n);
    expect(log.lines).toMatchObject([{ level: 'warn', msg: expect.stringContaining('cannot be read') }]);
  },
);

it("leaves a later release's file alone", async () => {
  const text = '{"version":2,"data":1}';
  const { folder, state } = setUp({ 'a.json': text });
  expect(state.read('a', BigInt)).toBeUndefined();
  await state.write('a', 5);
  expect(readFileSync(join(folder, 'a.json'), 'utf8')).toBe(text);
});

it('warns once if it cannot write', async () => {
  const { log, state } = setUp({ taken: 'a file' }, 'taken/state');
  await state.write('a', 1);
  await state.write('b', 2);
  expect(log.lines).toMatchObject([{ level: 'warn', msg: expect.stringContaining('cannot be written') }]);
});
