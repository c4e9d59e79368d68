import fc from 'fast-check';
import { expect, it } from 'vitest';
import { readable } from '../../src/report/report.ts';
import { Rhythm } from '../../src/report/tallies/rhythm.ts';
import { Tallies } from '../../src/report/tallies/tallies.ts';
import { Timeline } from '../../src/report/tallies/timeline.ts';
import { START } from '../audit/support.ts';

let seconds = 0;
const record = (identity, address, target) => ({
  time: START + 1000 * seconds++,
  address,
  visit: { method: 'GET', host: '', target },
  decision: { identity, claim: 'sogou', reason: 'no-ptr' },
  status: 200,
  bytes: 1,
});

it('keeps exact totals and the leaders past every limit, and names the limits', () => {
  const tallies = new Tallies(1024);
  for (let n = 0; n < 20_000; n++) {
    const address = `2001:db8:${n.toString(16)}::1`;
    tallies.addVisit(record('verified', n % 4 ? address : '192.0.2.1', `/${n}`));
    tallies.addVisit(record('spoofed', n % 4 ? address : '203.0.113.7', '/'));
  }
  const { crawlers, impostors, limits } = tallies.report(new Map());
  expect(crawlers[0]).toMatchObject({ verified: 20_000, spoofed: 20_000 });
  expect(crawlers[0].topAddresses[0]).toEqual({ address: '192.0.2.1', requests: 5000 });
  expect(impostors[0]).toMatchObject({ network: '203.0.113.0/24', requests: 5000, addresses: 1 });
  expect(limits.map(({ name }) => name)).toEqual(['urls', 'addresses', 'lists', 'networks']);
});

it('finds the busiest sixty seconds wherever they start', () => {
  const property = fc.property(fc.array(fc.nat(400), { minLength: 1, size: 'medium' }), (seconds) => {
    const rhythm = new Rhythm();
    for (const second of seconds.toSorted((a, b) => a - b)) rhythm.add(START + second * 1000);
    const busiest = (span) =>
      Math.max(...seconds.map((from) => seconds.filter((each) => each >= from && each < from + span).length));
    expect(rhythm.report().peak).toMatchObject({ perSecond: busiest(1), perMinute: busiest(60) });
  });
  fc.assert(property, { seed: 1 });
});

it('puts each request in its bar, in any order and over any period', () => {
  const moment = fc.tuple(fc.nat(1000), fc.nat(9)).map(([amount, power]) => START + amount * 10 ** power);
  const property = fc.property(fc.array(moment, { minLength: 1 }), (times) => {
    const timeline = new Timeline();
    for (const time of times) timeline.add(time, 'verified');
    const { start, step, verified } = timeline.series(timeline.from, timeline.to);
    const barOf = (time) => Math.floor((time - Date.parse(start)) / step);
    expect(verified.length).toBeLessThanOrEqual(120);
    expect(verified).toEqual(verified.map((_, bar) => times.filter((time) => barOf(time) === bar).length));
    expect(verified.reduce((a, b) => a + b)).toBe(times.length);
  });
  fc.assert(property, { seed: 1 });
});

it.each([
  ['/\xe8\x8c\xb6', '/茶'],
  ['/\xb2\xe8', String.raw`/\xB2\xE8`],
  ['a\x1b[2J\xe2\x80\xae', String.raw`a\x1B[2J\xE2\x80\xAE`],
])('shows the bytes %j as %s', (bytes, text) => {
  expect(readable(bytes)).toBe(text);
});
