import { readdirSync, readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { parseFeed } from '../../src/identity/feeds/formats.ts';
import { CDNS } from '../../src/net/cdns.ts';
import { corpusPath, describeWithCorpora } from '../support/needs.ts';

const V4 = '192.0.2.0/24';
const V6 = '2001:db8::/32';
const read = (feed) =>
  parseFeed(Buffer.from(typeof feed === 'string' ? feed : JSON.stringify(feed))).map(({ text }) => text);

it.each([
  ["Google's", { creationTime: 'x', prefixes: [{ ipv4Prefix: V4 }, { ipv6Prefix: V6 }] }],
  [
    "UptimeRobot's",
    {
      prefixes: [
        { ip_prefix: V4, service: 'checker' },
        { ipv6_prefix: V6, service: 'checker' },
      ],
    },
  ],
  ["Fastly's", { addresses: [V4], ipv6_addresses: [V6] }],
  ["Ahrefs'", { ips: [{ ip_address: V4 }, { ip_address: V6 }] }],
  ['a bare array', [V4, V6]],
  ['JSON with a BOM', `\ufeff\r\n${JSON.stringify([V4, V6])}`],
  ['lines', `${V4}\n${V6}`],
  ['lines from Windows', `\ufeff# ours\r\n\r\n ${V4}  # office\r\n\t${V6}\r\n`],
  ['a geofeed', `# prefix,country\n${V4},US,US-CA,Menlo Park,\n"${V6}",IE,,,\n,,,\n`],
  [
    "Amazon's page",
    `<!doctype html><p>Not 198.51.100.1</p><pre><code>{"prefixes": [{&quot;ipv4Prefix&quot;: &quot;${V4}&quot;},
     {<span class="k">"ip_prefix"</span>:\n<span>&#34;${V6}&#34;</span>}]}</code></pre>`,
  ],
  [
    "AWS's, of which only CloudFront's way to an origin counts",
    {
      prefixes: [
        { ip_prefix: '3.0.0.0/8', service: 'AMAZON' },
        { ip_prefix: '198.51.100.0/24', service: 'CLOUDFRONT' },
        { ip_prefix: '203.0.113.0/24', service: 'S3' },
        { ip_prefix: V4, service: 'CLOUDFRONT_ORIGIN_FACING' },
      ],
      ipv6_prefixes: [{ ipv6_prefix: V6, service: 'CLOUDFRONT_ORIGIN_FACING' }],
    },
  ],
])('reads %s', (_, feed) => expect(read(feed)).toEqual([V4, V6]));

it.each([
  ['', 'no addresses'],
  [{ prefixes: [] }, 'no addresses'],
  [{ error: 'slow down' }, 'no addresses'],
  ['<html>Your address 203.0.113.7 is blocked</html>', 'no addresses'],
  [{ prefixes: [{ ip_prefix: V4, service: 'EC2' }] }, 'no addresses'],
  [`{"prefixes": [{"ipv4Prefix": "${V4}"}`, 'JSON'],
  [[V4, null], 'entry 2: null is not an address'],
  [{ prefixes: [{ cidr: V4 }] }, 'entry 1'],
  [`${V4}\n\n10.0.0.0/33`, 'line 3: "10.0.0.0/33" is not an address'],
  [`${V4}, ${V6}`, 'line 1: put each range at the start of a line of its own'],
  [`${V4}\n,US,${V6}`, 'line 2: "" is not an address'],
  [`${V4}\n0.0.0.0/0`, '0.0.0.0/0 is too wide'],
  ['0.0.0.0/1\n128.0.0.0/1', 'too wide'],
  ['::ffff:0:0/96', 'too wide'],
  ['2000::/3', 'too wide'],
])('refuses %j: %s', (feed, cause) => expect(() => read(feed)).toThrow(cause));

it('refuses a wide list that is cut into narrow ranges, but not a long one', () => {
  const list = (length, range) => Array.from({ length }, (_, index) => range(index)).join('\n');
  expect(() => read(list(4096, (i) => `${i >> 8}.${i & 255}.0.0/16`))).toThrow('covers more than a /5');
  expect(read(list(100_000, (i) => `${20 + (i >> 16)}.${(i >> 8) & 255}.${i & 255}.0/24`))).toHaveLength(100_000);
  expect(() => read('\n'.repeat(600_000))).toThrow('more than 500000');
});

it('reads each example in docs/feeds.md', () => {
  const page = readFileSync(new URL('../../docs/feeds.md', import.meta.url), 'utf8');
  const examples = page.match(/(?<=\| `)[^`]*192\.0\.2\.0[^`]*/g);
  expect(examples.map(read)).toEqual(Array(8).fill([V4]));
});

it('reads any addresses alike from lines and from JSON', () => {
  const agrees = (addresses) => {
    expect(read(addresses.join('\r\n'))).toEqual(addresses);
    expect(read({ prefixes: addresses.map((ipv4Prefix) => ({ ipv4Prefix })) })).toEqual(addresses);
  };
  fc.assert(fc.property(fc.array(fc.oneof(fc.ipV4(), fc.ipV6()), { minLength: 1 }), agrees), { seed: 3 });
});

describeWithCorpora("vendors' own lists", () => {
  const feed = (name) => readFileSync(corpusPath(`feeds/${name}`), 'utf8');

  it('all load, with every range that they hold', () => {
    const names = readdirSync(corpusPath('feeds'));
    expect(names).toHaveLength(12);
    for (const name of names) expect(read(feed(name))).toEqual(feed(name).match(/[\da-f:.]{7,}\/\d+/g));
  });

  it("match the shipped copy of Cloudflare's", () => {
    const published = ['v4', 'v6'].flatMap((family) => read(feed(`cloudflare-ips-${family}.txt`)));
    expect(CDNS.cloudflare.ranges.map(({ text }) => text)).toEqual(published);
  });
});

it.each([
  ['nested without end', '['.repeat(50_000) + ']'.repeat(50_000)],
  ['an object with a service that is no text', '[{"service":{"toString":0}}]'],
])('names an entry that is %s', (_, feed) => {
  expect(() => read(feed)).toThrow(/^entry 1: .* is not an address or a range$/);
});

it('refuses a flood of brackets before it parses them', () => {
  expect(() => read('['.repeat(2 << 20))).toThrow('more than 500000 entries');
});
