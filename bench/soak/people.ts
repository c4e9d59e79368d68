import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Pool } from 'undici';
import { BROWSER, statusOf } from './rig.ts';
import { startTraffic } from './traffic.ts';

/**
 * People and their site, in a process of their own, so that the work of sending a flood is not in their latency.
 * It sends its origin's URL. Then a message with a gate's URL starts the traffic, and the next one gets its tally.
 */
process.once('disconnect', () => process.exit());
const origin = createServer((_, response) => response.end('ok')).listen(0, '127.0.0.1');
await once(origin, 'listening');
process.send?.(`http://127.0.0.1:${(origin.address() as AddressInfo).port}`);

let stop: ReturnType<typeof startTraffic> | undefined;
process.on('message', async (url: string) => {
  if (stop) {
    const tally = await stop();
    stop = undefined;
    process.send?.(tally);
  } else {
    const pool = new Pool(url);
    stop = startTraffic(4, 20, (client) => statusOf(pool, BROWSER, `198.51.100.${client}`));
  }
});
