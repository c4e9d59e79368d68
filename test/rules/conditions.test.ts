import { posix } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { docTable, SEEDED, truthOf } from './support.ts';

const bytes = (text) => Buffer.from(text).toString('latin1');

describe('path', () => {
  const admin = truthOf({ path: '/admin/' });

  it.each([
    '/admin/',
    '/admin/Users?x=/../..',
    '/%61dmin/x',
    '/admin/a//b/24%2F06',
    '/admin/x;jsessionid=1',
    '/admin/Acme_Inc.',
    '/admin/100%',
    '/admin/a%2520b',
    '/admin/%D6%D0%CE%C4',
    '/admin/.well-known/x',
    'http://example.com/admin/x',
  ])('%s is inside /admin/', (target) => expect(admin(target)).toBe('yes'));

  it.each([
    '/ADMIN/',
    '/%41dmin/',
    '//admin/',
    '/./admin/',
    '/x/../admin/',
    '/x/%2e%2E/admin/',
    '/x/..%2fadmin/',
    '/x/%252e%252e/admin/',
    '/x/%%32%65%%32%65/admin/',
    '/x/..;/admin/',
    '/x/..%3b/admin/',
    '/x//../admin/',
    '/admin//../x',
    '/x/..\\admin\\',
    '/x/..%5Cadmin%5c',
    '/x/..%20/admin/',
    '/x;a%2fb/../admin/',
    '/admin;x=1/',
    '/admin%2Fx',
    '/./admin%2f..',
    '/admin./x',
    '/admin%20/x',
    '/../admin/',
    '//host/admin/',
    '/admin/../public',
    '/admin/%2e%2e/public',
    '/admin/..;/public',
    '/admin/x#/../../public',
    '/public#/../admin/',
  ])('%s may be inside /admin/', (target) => expect(admin(target)).toBe('maybe'));

  it.each(['/', '/admin', '/administrator/', '/x/admin/', '/x?/admin/', '/x?/../admin/', '/a//b/24%2F06', '*', ''])(
    '"%s" is outside /admin/',
    (target) => expect(admin(target)).toBe('no'),
  );

  it.each(['#x', ';x', '.', '%20', '%00.txt', '/.', '/x/..'])('a suffix pattern sees through "%s"', (suffix) => {
    expect(truthOf({ path: '*.pdf$' })(`/a.pdf${suffix}`)).toBe('maybe');
  });

  it.each([
    ['.gif$', '/a/b.gif?v=2', 'yes'],
    ['.gif$', '/a/b.gifx', 'no'],
    ['/Docs', '/Docs/API', 'yes'],
    ['/Docs', '/docs', 'maybe'],
    ['/a@b', '/a%40b', 'yes'],
    ['/my files/', '/my%20files/x', 'yes'],
    ['/a%2Fb', '/a%2fb', 'yes'],
    ['/a%2Fb', '/a/b', 'maybe'],
    ['/a%2Ab', '/a*b', 'yes'],
    ['/a%2Ab', '/axb', 'no'],
    ['/中文/', '/%E4%B8%AD%e6%96%87/x', 'yes'],
    ['/中文/', bytes('/中文/x'), 'yes'],
    ['/中文/', '/%D6%D0%CE%C4/x', 'maybe'],
    ['/目录/', '/%C4%BF%C2%BC/x', 'maybe'],
    ['/中文/', '/%D6%D0%B9%FA/x', 'no'],
    ['/%D6%D0%CE%C4/', '/%d6%d0%ce%c4/x', 'yes'],
    ['/%D6%D0%CE%C4/', '/%D6%D0%B9%FA/x', 'no'],
    ['/админ', encodeURI('/АДМИН'), 'maybe'],
  ])('%s against %s is %s', (path, target, truth) => expect(truthOf({ path })(target)).toBe(truth));

  it('takes a target with too many readings for a spelling of anything', () => {
    const tangle = '/a;b%3Bc/d.%20/e%2Ff//g\\h/%2541/./i%00j#k/.';
    expect(admin(tangle)).toBe('maybe');
    expect(admin(`/admin${tangle}`)).toBe('maybe');
  });

  it('reads a path as long as the header limit', () => {
    expect(admin(`/admin/${'a%20b/'.repeat(10_000)}`)).toBe('yes');
    expect(admin(`/x${'.'.repeat(60_000)}x//`)).toBe('no');
  });

  it("agrees with URL and with path.normalize, whichever the origin's reading is", () => {
    const pieces = ['admin', 'admin', 'x', '/', '/', '/', '..', '.', '%2e', '%2f', '\\', '%61dmin', '#'];
    const target = fc.array(fc.constantFrom(...pieces), { maxLength: 9 }).map((parts) => `/${parts.join('')}`);
    const property = fc.property(target, (text) => {
      const byUrl = URL.parse(text, 'http://example.com')?.pathname;
      const readings = [posix.normalize(decodeURIComponent(text)), ...(byUrl ? [decodeURIComponent(byUrl)] : [])];
      for (const reading of readings) expect(admin(text)).not.toBe(reading.startsWith('/admin/') ? 'no' : 'yes');
    });
    fc.assert(property, { ...SEEDED, numRuns: 10_000 });
  });
});

describe('query', () => {
  it.each([
    ['*sort=', '/?a=1&sort=x', 'yes'],
    ['sort=', '/?a=1&sort=x', 'no'],
    ['?sort=', '/?sort=x', 'yes'],
    ['*sort=', '/?%73ort=x', 'yes'],
    ['*sort=', '/?SORT=x', 'maybe'],
    ['*sort=', '/sort=x', 'no'],
    ['*sort=', '/?a#sort=x', 'maybe'],
    ['sort=', '/#?sort=x', 'maybe'],
    ['*', '/?a', 'yes'],
    ['*', '/', 'no'],
    ['q=a+b', '/?q=a+b', 'yes'],
    ['q=a+b', '/?q=a%20b', 'maybe'],
    ['q=a b', '/?q=a%20b', 'yes'],
    ['q=a b', '/?q=a+b', 'maybe'],
    ['*&key=1', '/?a=%26key=1', 'maybe'],
    ['wd=中文', '/?wd=%D6%D0%CE%C4', 'maybe'],
  ])('%s against %s is %s', (query, target, truth) => expect(truthOf({ query })(target)).toBe(truth));
});

describe('the other conditions', () => {
  const token = (value) => ({ headers: { 'x-token': value } });

  it.each([
    [{ host: 'example.com' }, { host: 'EXAMPLE.com.:8080' }, 'yes'],
    [{ host: 'example.com' }, { host: 'www.example.com' }, 'no'],
    [{ host: '*.example.com' }, { host: 'a.b.example.com' }, 'yes'],
    [{ host: '*.example.com' }, { host: 'example.com' }, 'no'],
    [{ host: '*.example.com' }, { host: 'notexample.com' }, 'no'],
    [{ host: '[::1]' }, { host: '[::1]:80' }, 'yes'],
    [{ method: ['post', 'PUT'] }, { method: 'POST' }, 'yes'],
    [{ method: 'post' }, {}, 'no'],
    [{ userAgent: 'python-REQUESTS' }, { userAgent: 'x Python-requests/2' }, 'yes'],
    [{ userAgent: 'a*b' }, { userAgent: 'a-b' }, 'no'],
    [{ userAgent: '爬虫' }, { userAgent: bytes('我的爬虫/1') }, 'yes'],
    [{ ip: ['192.0.2.0/24', '2001:db8::/32'] }, { ip: '2001:db8::1' }, 'yes'],
    [{ ip: '192.0.2.0/24' }, { ip: '::ffff:192.0.2.255' }, 'yes'],
    [{ ip: '192.0.2.0/24' }, { ip: '192.0.3.0' }, 'no'],
    [{ ip: '192.0.2.0/24' }, { ip: 'hidden' }, 'no'],
    [{ kind: 'ai-training' }, { claim: 'bytespider' }, 'yes'],
    [{ kind: 'search' }, {}, 'no'],
    [{ robots: 'allowed' }, { claim: 'googlebot' }, 'no'],
    [{ headers: { 'X-Token': 'secret' } }, token('secret'), 'yes'],
    [token('secret'), token('secrets'), 'no'],
    [token('secret'), token('SECRET'), 'maybe'],
    [token('secret'), token('a, secret, b'), 'maybe'],
    [token('a, b'), token('a, b, c'), 'maybe'],
    [token('text/*'), token('text/html, image/png'), 'yes'],
    [token('5$'), token('5$'), 'yes'],
    [token('*'), token(''), 'yes'],
    [token('*'), {}, 'no'],
    [{ headers: { 'x-token': ['a', 'b'], via: '*' } }, token('b'), 'no'],
    [{ headers: { 'x-token': ['a', 'b'], via: '*' } }, { headers: { 'x-token': 'b', via: '1.1' } }, 'yes'],
    [{ not: { path: '/blog/' } }, '/shop', 'yes'],
    [{ not: { path: '/blog/' } }, '/blog/x', 'no'],
    [{ not: { path: '/blog/' } }, '/blog/../shop', 'maybe'],
    [{ not: { path: '/a', method: 'POST' } }, '/a', 'yes'],
    [{ not: [{ path: '/a' }, { method: 'POST' }] }, '/a', 'no'],
    [{ not: { not: { path: '/a' } } }, '/a', 'yes'],
    [{ path: '/a', method: 'POST' }, '/A', 'no'],
  ])('%j against %j is %s', (when, visit, truth) => expect(truthOf(when)(visit)).toBe(truth));
});

it('gives what the table in docs/rules.md says', () => {
  const rows = docTable('rules.md', '| Pattern | Request |');
  expect(rows.length).toBeGreaterThan(5);
  for (const [path, target, truth] of rows) expect(truthOf({ path })(target), target).toBe(truth);
});
