/** Makes docs/report.png from the sample traffic: npx tsx examples/demo/screenshot.ts [path of chromium] */
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { audit, auditPolicy } from '../../src/audit/audit.ts';
import { loadPolicy } from '../../src/config/load.ts';
import { withOfflineGate } from '../../src/explain/offline-gate.ts';
import { renderPage } from '../../src/report/page/page.ts';
import { launchBrowser } from '../../test/support/browser.ts';
import { DnsServer } from './dns-server.ts';
import { addSampleHosts, SAMPLE_ROBOTS, sampleLog } from './sample-log.ts';

const WIDTH = 1200;

const folder = mkdtempSync(join(tmpdir(), 'spidergate-'));
const robots = join(folder, 'robots.txt');
writeFileSync(robots, SAMPLE_ROBOTS);
const dns = addSampleHosts(await DnsServer.start());
const policy = auditPolicy(loadPolicy({ fetchFeeds: false, dns: { servers: dns.address } }), robots);
const log = {
  name: 'made-up-sample.log',
  open: () => Readable.from(Buffer.from([...sampleLog({ lines: 121_384 })].join(''))),
};
const { report } = await withOfflineGate(policy, (gate) => audit(gate, [log]));
await dns.close();
rmSync(folder, { recursive: true });

const browser = await launchBrowser(process.argv[2] ?? '/usr/bin/chromium');
const page = await browser.newPage({ viewport: { width: WIDTH, height: 800 }, deviceScaleFactor: 1.5 });
await page.setContent(renderPage(report));
const { y = 0, height = 0 } = (await page.locator('#crawlers').boundingBox()) ?? {};
const path = fileURLToPath(new URL('../../docs/report.png', import.meta.url));
await page.screenshot({ path, fullPage: true, clip: { x: 0, y: 0, width: WIDTH, height: y + height + 14 } });
await browser.close();
