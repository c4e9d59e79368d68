import fc from 'fast-check';
import robotsParser from 'robots-parser';
import { describe, expect, it } from 'vitest';
import { MAX_ROBOTS_BYTES } from '../../src/robots/parser.ts';
import { parseRobots } from '../../src/robots/robots.ts';
import { docPage, docTable, SEEDED } from '../rules/support.ts';

const file = (...lines) => parseRobots(lines.join('\n'));

function expectSplit(robots, token, allowed, disallowed) {
  expect([...allowed, ...disallowed].filter((path) => robots.allows(token, path))).toEqual(allowed);
}

describe("the examples of Baidu's and Sogou's help", () => {
  it.each([
    [['Disallow: /'], [], ['/', '/a.html']],
    [['Disallow: /cgi-bin/'], ['/', '/cgi-bin'], ['/cgi-bin/', '/cgi-bin/a/b']],
    [
      ['Allow: /cgi-bin/tmp-1', 'Allow: /cgi-bin/tmp-2', 'Disallow: /cgi-bin/'],
      ['/cgi-bin/tmp-1', '/cgi-bin/tmp-2/a', '/'],
      ['/cgi-bin/tmp-3'],
    ],
    [['Disallow: /my-page.html'], ['/other.html'], ['/my-page.html']],
    [['Disallow: /*?*'], ['/a', '/a#b?c'], ['/?', '/a/b?c=d']],
    [
      ['Allow: .gif$', 'Allow: .jpg$', 'Disallow: .jpeg$', 'Disallow: .png$', 'Disallow: .bmp$'],
      ['/a.gif', '/a/b.jpg', '/a.png.html'],
      ['/a.jpeg', '/a/b.png', '/a.bmp'],
    ],
  ])('%j', (lines, allowed, disallowed) => {
    const robots = file('User-agent: Baiduspider', ...lines);
    expectSplit(robots, 'Baiduspider', allowed, disallowed);
    expectSplit(robots, 'Googlebot', [...allowed, ...disallowed], []);
  });

  it('shuts out all but Baiduspider', () => {
    const robots = file('User-agent: Baiduspider', 'Disallow:', '', 'User-agent: *', 'Disallow: /');
    expect(['Baiduspider', 'Baiduspider-news', 'Googlebot'].map((token) => robots.allows(token, '/a'))).toEqual([
      true,
      true,
      false,
    ]);
  });

  it('blocks every variant by the group of Baiduspider, but for -cpro and -ads', () => {
    const robots = file('User-agent: *', 'User-agent: Baiduspider', 'User-agent: Baiduspider-ads', 'Disallow: /');
    const variants = ['image', 'mobile', 'video', 'news', 'favo', 'render', 'sfkr', 'cpro', 'ads'];
    expect(variants.filter((variant) => robots.allows(`Baiduspider-${variant}`, '/a'))).toEqual(['cpro', 'ads']);
  });

  it('opens /image/ alone, to Baiduspider-image alone', () => {
    const robots = file('User-agent: Baiduspider', 'Disallow: /', 'User-agent: Baiduspider-image', 'Allow: /image/');
    expectSplit(robots, 'Baiduspider-image', ['/image/a.png'], ['/other']);
    expectSplit(robots, ['Baiduspider-image', 'Baiduspider'], ['/image/a.png'], ['/other']);
    expectSplit(robots, 'Baiduspider', [], ['/image/a.png', '/other']);
  });

  it('gives a variant its own group, but not -video', () => {
    const own = ['User-agent: Baiduspider-image', 'User-agent: Baiduspider-video', 'Disallow: /b'];
    const robots = file('User-agent: Baiduspider', 'Disallow: /a', ...own);
    expectSplit(robots, 'Baiduspider-image', ['/a'], ['/b']);
    expectSplit(robots, 'Baiduspider-video', ['/b'], ['/a']);
    expectSplit(robots, 'Baiduspider', ['/b'], ['/a']);
  });

  it('tells the tokens of Sogou apart', () => {
    const robots = file('User-agent: Sogou  web spider/4.0', 'Disallow: /private/');
    expectSplit(robots, 'Sogou web spider', ['/'], ['/private/a']);
    for (const token of ['Sogou inst spider', 'Sogou']) expectSplit(robots, token, ['/private/a'], []);
    expectSplit(robots, ['Sogou inst spider', 'Sogou web spider'], [], ['/private/a']);
  });
});

describe('where Baidu and RFC 9309 differ', () => {
  it('refuses Baidu only if the first match and the longest both do', () => {
    const robots = file('User-agent: *', 'Allow: /a', 'Disallow: /a/b', 'Disallow: /c', 'Allow: /c/d');
    expectSplit(robots, 'Baiduspider', ['/a/b', '/c/d'], ['/c']);
    expectSplit(robots, 'Googlebot', ['/c/d'], ['/a/b', '/c']);
    expect(robots.read('Baiduspider', '/a/b')).toMatchObject({
      line: { number: 2, text: 'Allow: /a' },
      first: { number: 2 },
      longest: { number: 3 },
    });
  });

  it('reads a pattern with no leading slash for Baidu only', () => {
    const robots = file('User-agent: *', 'Disallow: .png$');
    expect(['Baiduspider', 'Googlebot'].map((token) => robots.allows(token, '/a.png'))).toEqual([false, true]);
  });
});

describe('groups', () => {
  it('runs on through a Crawl-delay and a blank line', () => {
    const robots = file('User-agent: *', 'Crawl-delay: 10', '', 'User-agent: badbot', 'Disallow: /');
    expect(robots.allows('Googlebot', '/')).toBe(false);
    expect(robots.groups).toMatchObject([{ agents: [{ number: 1 }, { number: 4 }], rules: [{ number: 5 }] }]);
    expect([robots.crawlDelay('Googlebot'), robots.crawlDelay('badbot')]).toEqual([10_000, undefined]);
  });

  it('gives a named group nothing of *', () => {
    const robots = file('User-agent: *', 'Disallow: /admin', 'User-agent: Baiduspider', 'Crawl-delay: 0.5');
    expect(robots.read('Baiduspider', '/admin')).toMatchObject({ allowed: true, line: undefined, crawlDelay: 500 });
    expect(robots.groupsFor('Baiduspider')).toEqual([robots.groups[1]]);
  });

  it.each([
    ['Googlebot/2.1', true],
    ['googlebot*', true],
    ['Googlebot # web', true],
    ['* others', true],
    ['Googlebot-Image', false],
    ['Google', false],
    ['*bot', false],
    ['', false],
  ])('"User-agent: %s" binds Googlebot: %s', (agent, binds) => {
    expect(file(`User-agent: ${agent}`, 'Disallow: /').allows('Googlebot', '/')).toBe(!binds);
  });

  it('keeps digits in a token, and takes any token', () => {
    const robots = file('User-agent: 360Spider', 'User-agent: MJ12bot', 'User-agent: __proto__', 'Disallow: /');
    const tokens = ['360spider', 'MJ12bot', '__proto__', 'MJ', 'constructor'];
    expect(tokens.filter((token) => robots.allows(token, '/'))).toEqual(['MJ', 'constructor']);
  });

  it('lists sitemaps, and the lines that have no effect', () => {
    const robots = file(
      'Disallow: /a',
      'Sitemap: https://a.example/s.xml',
      'User-agent: *',
      'Disallow：/b',
      'Crawl-delay: -1',
      'Host: a',
    );
    expect(robots.sitemaps).toEqual(['https://a.example/s.xml']);
    expect(robots.unread.map(({ text }) => text)).toEqual(['Disallow: /a', 'Disallow：/b', 'Crawl-delay: -1']);
    expect(robots.read('any', '/a')).toMatchObject({ allowed: true, crawlDelay: undefined });
  });
});

describe('paths', () => {
  it.each([
    ['/ツ', ['/%e3%83%84', '/ツ', 'https://a.example:8/ツ#x'], ['/%E3%83%85']],
    ['/你', ['/%E4%BD%A0'], ['/%E4%BD%A1']],
    ['/%62az', ['/baz', '/b%61z'], ['/Baz']],
    ['/a%2fb', ['/a%2Fb'], ['/a/b']],
    ['/a b', ['/a%20b', '/a b'], ['/a']],
    ['/file-%2A.html', ['/file-*.html'], ['/file-1.html']],
    ['/foo-%24', ['/foo-$'], ['/foo-']],
    ['/a$b', ['/a$b'], ['/a']],
    ['/?q', ['http://a.example?q', '?q'], ['/']],
    ['//a', ['//a', 'http://a.example//a'], ['/a']],
    ['/', ['', '/robots.txt?x'], ['/robots.txt', 'http://a.example/robots.txt']],
  ])('Disallow: %s', (pattern, disallowed, allowed) => {
    expectSplit(file('User-agent: *', `Disallow: ${pattern}`), 'any', allowed, disallowed);
  });

  it('matches a file in GBK against paths in GBK, escaped or not', () => {
    const robots = parseRobots(Buffer.from('# \xd7\xa2\nUser-agent: *\nDisallow: /\xd6\xd0\xce\xc4/', 'latin1'));
    expectSplit(robots, 'Baiduspider', ['/%D6%D0/'], ['/%d6%d0%ce%c4/a']);
    expect(robots.readTarget('Baiduspider', '/\xd6\xd0\xce\xc4/').allowed).toBe(false);
  });
});

describe('a file as it is saved', () => {
  const clean = 'User-agent: *\nDisallow: /a\n';

  it.each([
    `\ufeff${clean}`,
    clean.replaceAll('\n', '\r'),
    clean.replaceAll('\n', ' \t\r\n\r\n'),
    ' USER-AGENT\t:*\ndisallow :/a#why',
    'useragent: *\ndissallow: /a',
    'User-agent *\nDisallow /a',
  ])('%j reads like a clean one', (text) => {
    const view = new Uint8Array(Buffer.from(`###${text}`)).subarray(3);
    for (const input of [text, view]) expectSplit(parseRobots(input), 'any', ['/b'], ['/a']);
  });

  it('is read up to 500 KiB, and never to the middle of a line', () => {
    const ending = (last, size) => parseRobots(`${clean}#`.padEnd(size - last.length - 1, '-').concat('\n', last));
    const whole = ending('Disallow: /last', MAX_ROBOTS_BYTES);
    expectSplit(whole, 'any', ['/l'], ['/a', '/last']);
    const cut = ending('Disallow: /last', MAX_ROBOTS_BYTES + 4);
    expectSplit(cut, 'any', ['/l', '/last'], ['/a']);
    expect([whole.truncated, cut.truncated]).toEqual([false, true]);
  });

  it('may hold any bytes', () => {
    const property = fc.property(fc.uint8Array({ size: 'large' }), fc.string({ unit: 'binary' }), (noise, path) => {
      const robots = parseRobots(Buffer.concat([noise, Buffer.from(`\n${clean}`), noise]));
      expect(robots.allows('Baiduspider', `/a${path}`)).toBe(false);
    });
    fc.assert(property, SEEDED);
  });

  it('names the mistake of a caller who passes no content', () => {
    expect(() => parseRobots(undefined)).toThrow('as a string or as bytes');
  });
});

it('agrees with robots-parser on standard files', () => {
  const text = (...pieces) =>
    fc.array(fc.constantFrom(...pieces), { maxLength: 5 }).map((parts) => `/${parts.join('')}`);
  const pieces = ['a', 'shop/', 'Shop', '.php', '%2f', '%E3%83%84', 'ツ', '-', '?q=1'];
  const line = fc
    .tuple(
      fc.constantFrom('Allow: ', 'Disallow: ', 'disallow:'),
      text(...pieces, '*', '*'),
      fc.constantFrom('', '$', ' # c'),
    )
    .map((parts) => parts.join(''));
  const agent = fc.constantFrom('*', 'FooBot', 'foobot/1.0', 'BarBot').map((name) => `User-agent: ${name}`);
  const group = fc.tuple(
    fc.array(agent, { minLength: 1, maxLength: 2 }),
    fc.array(fc.oneof({ arbitrary: line, weight: 9 }, fc.constant('Disallow:')), { minLength: 1, maxLength: 20 }),
  );
  const paths = fc.array(text(...pieces), { minLength: 20, maxLength: 20 });
  const lineEnd = fc.constantFrom('\n', '\r\n', '\r');
  const property = fc.property(fc.array(group, { maxLength: 4 }), lineEnd, paths, (groups, end, list) => {
    const content = groups.flat(2).join(end);
    const ours = parseRobots(content);
    const theirs = robotsParser('http://a.example/robots.txt', content);
    for (const url of list.map((path) => `http://a.example${path}`)) {
      for (const token of ['FooBot', 'Other']) {
        const { allowed, line: decider } = ours.read(token, url);
        const expected = [theirs.isAllowed(url, token), theirs.getMatchingLineNumber(url, token)];
        expect([allowed, decider?.number ?? -1]).toEqual(expected);
      }
    }
  });
  fc.assert(property, { ...SEEDED, numRuns: 500 });
});

it('answers the same before and after it compiles a file', () => {
  const text = (...pieces) => fc.array(fc.constantFrom(...pieces), { maxLength: 4 }).map((parts) => parts.join(''));
  const pieces = ['/', '/', 'a', '%61', 'index.html', '?', '.gif', '$', '%24', '*', ' '];
  const line = fc.tuple(fc.constantFrom('Allow: /', 'Disallow: /', 'Disallow: '), text(...pieces));
  const property = fc.property(fc.array(line, { maxLength: 30, size: 'max' }), text(...pieces), (lines, path) => {
    const robots = file('User-agent: *', ...lines.map((parts) => parts.join('')));
    const readings = Array.from({ length: 20 }, () => robots.read('Baiduspider', `/${path}`));
    expect(readings.at(-1)).toEqual(readings[0]);
  });
  fc.assert(property, { ...SEEDED, numRuns: 3000 });
});

it('gives the example of docs/robots.md what its table says', () => {
  const page = docPage('robots.md');
  const robots = parseRobots(/```text\n(.*?)```/s.exec(page)[1]);
  const rows = docTable('robots.md', '| Crawler | Path |');
  expect(rows.length).toBeGreaterThan(5);
  for (const [token, path, answer] of rows) expect(robots.allows(token, path), token + path).toBe(answer === 'allowed');
  const calls = [...page.matchAll(/^(robots\..*); \/\/ (.*)$/gm)];
  expect(calls.length).toBeGreaterThan(2);
  for (const [, call, result] of calls) expect(String(new Function('robots', `return ${call}`)(robots))).toBe(result);
});

it('keeps a Crawl-delay of any length finite', () => {
  expect(file('User-agent: *', `Crawl-delay: ${'9'.repeat(400)}`).crawlDelay('a')).toBe(Number.MAX_SAFE_INTEGER);
});
