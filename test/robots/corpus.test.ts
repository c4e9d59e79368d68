import { readdirSync, readFileSync } from 'node:fs';
import robotsParser from 'robots-parser';
import { expect, it } from 'vitest';
import { parseRobots } from '../../src/robots/robots.ts';
import { corpusPath, corpusRows, describeWithCorpora } from '../support/needs.ts';

const RAW_URL = 'expects a raw non-ASCII URL to stay unencoded; RFC 9309 encodes it before comparing';

/** Every case in which we differ from Google's expectation, and why. */
const EXCEPTIONS = [
  ['STANDARD FooBot http://foo.bar/foo/bar/ツ', RAW_URL],
  ['STANDARD FooBot http://foo.bar/foo/bar/ツ', RAW_URL],
  ['STANDARD FooBot http://foo.bar/foo/bar/baz', 'contradicts RFC 9309, section 2.2.2, where %62%61%7A is baz'],
  ['GOOGLE_SPECIFIC Foo Bar http://foo.bar/x/y', "expects a token with a space to match no group; Sogou's has two"],
];

describeWithCorpora('public robots.txt files', () => {
  it("meets Google's expectations, but for the listed ones", () => {
    const cases = corpusRows('robots/google-correctness.jsonl').map((row) => JSON.parse(row.join('\t')));
    const failed = cases.filter(({ robots_b64, user_agent, url, expected }) => {
      return parseRobots(Buffer.from(robots_b64, 'base64')).allows(user_agent, url) !== (expected === 'ALLOWED');
    });
    expect(cases).toHaveLength(146);
    expect(failed.map((each) => `${each.type} ${each.user_agent} ${each.url}`)).toEqual(EXCEPTIONS.map(([id]) => id));
  });

  it("reads real sites' files as robots-parser does", () => {
    const names = readdirSync(corpusPath('robots/sites'));
    expect(names).not.toEqual([]);
    for (const name of names) {
      const bytes = readFileSync(corpusPath(`robots/sites/${name}`));
      const ours = parseRobots(bytes);
      const theirs = robotsParser('http://a.example/robots.txt', bytes.toString());
      const patterns = ours.groups.flatMap(({ rules }) => rules.map(({ pattern }) => pattern));
      for (const pattern of patterns) {
        const url = new URL(
          pattern
            .replace(/^(?!\/)/, '/')
            .replaceAll('*', 'x')
            .replace(/\$$/, '')
            .replace(/\?$/, '?x'),
          'http://a.example',
        ).href;
        for (const token of ['Googlebot', 'bingbot', 'Baiduspider', 'Sogou web spider']) {
          const allowed = ours.read(token, url).longest?.allow ?? true;
          expect(allowed, `${name} ${token} ${url}`).toBe(theirs.isAllowed(url, token));
        }
      }
    }
  });
});
