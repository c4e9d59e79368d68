import { expect, it } from 'vitest';
import { LookupBudget } from '../../src/identity/dns/lookup-budget.ts';
import { eventually, send, startGate } from '../support/site.ts';
import { ask, dial, get, OK, rawOrigin, statusesIn } from '../support/wire.ts';

it('answers 400 to 1,000 headers, and serves 999', async () => {
  const { url } = await startGate({ upstream: (await rawOrigin(OK)).url });
  // Host and Connection are two of them.
  const withHeaders = (count) => get('/', ...Array.from({ length: count - 2 }, (_, i) => `X-${i}: a`));
  expect(statusesIn(await ask(url, withHeaders(999)))).toEqual([200]);
  expect(await ask(url, withHeaders(1000))).toMatch(/^HTTP\/1.1 400.*too many headers/s);
});

it('answers 504 when the connection to the origin is not made in time', async () => {
  const origin = await rawOrigin(() => {});
  const upstream = origin.url.replace('http:', 'https:');
  const { url } = await startGate({ upstream, timeouts: { connect: '100ms', origin: '0s' } });
  expect((await send(url)).status).toBe(504);
  await origin.allClosed();
});

it('lets 256 checks of one network wait, and 2,048 of all, and turns the rest away', async () => {
  const budget = new LookupBudget(80);
  let answer: (value: boolean) => void;
  const answered = new Promise((resolve) => {
    answer = resolve;
  });
  // A network's share of 80 is 10, so eight networks fill both the budget and the queues.
  const burst = (network) => Array.from({ length: 300 }, () => budget.run(network, 60_000, () => answered));
  const bursts = [...'abcdefgh'].map(burst);
  budget.max = 160;
  bursts.push(burst('late'));
  answer(true);
  const served = await Promise.all(bursts.map(async (checks) => (await Promise.all(checks)).filter(Boolean).length));
  expect(served).toEqual([...Array(8).fill(10 + 256), 20]);
  expect(budget.running).toBe(0);
});

it('drops admin connections past 1,000, and serves the site meanwhile', async () => {
  const { site, url } = await startGate({ admin: { listen: '127.0.0.1:0' } });
  const held = Array.from({ length: 1000 }, () => dial(site.adminUrl, get('/healthz')));
  for (const wire of held) await wire.hears('ok');
  expect(await dial(site.adminUrl, get('/healthz')).closed).toBe('');
  expect((await send(url)).text).toBe('ok');
  held[0].socket.destroy();
  await eventually(async () => expect((await send(site.adminUrl, { path: '/healthz' })).status).toBe(200));
});
