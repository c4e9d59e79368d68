import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import fc from 'fast-check';
import { dump, load as parse } from 'js-yaml';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { jsonSchema, SCHEMA_FILE } from '../../scripts/json-schema.ts';
import { loadPolicy } from '../../src/config/load.ts';
import { environmentOverrides } from '../../src/config/overrides.ts';
import { printablePolicy } from '../../src/config/print.ts';
import { PolicyError } from '../../src/config/problems.ts';
import { policySchema } from '../../src/config/schema.ts';
import { tempDir } from '../support/site.ts';

const fileWith = (content) => join(tempDir({ 'policy.yaml': content }), 'policy.yaml');
const load = (content) => loadPolicy(fileWith(content));

function errorOf(source, overrides) {
  try {
    loadPolicy(source, overrides);
  } catch (error) {
    expect(error).toBeInstanceOf(PolicyError);
    return error.message;
  }
  throw new Error('the policy was accepted');
}

afterEach(() => vi.unstubAllEnvs());

describe('bad policies', () => {
  const folder = join(import.meta.dirname, 'bad');
  // Each file ends in its own messages, as comments.
  it.each(readdirSync(folder))('%s', (name) => {
    const file = join(folder, name);
    const expected = readFileSync(file, 'utf8').match(/(?<=^# ).*/gm);
    expect(errorOf(file).split('\n')).toEqual(expected.map((message) => `${file}:${message}`));
  });

  it('names a file that is missing, in UTF-16, or has a value in another encoding', () => {
    expect(errorOf('/nowhere/policy.yaml')).toMatch(/^\/nowhere\/policy.yaml: cannot be read: there is no such file/);
    expect(errorOf(fileWith(Buffer.from('\ufeffmode: observe', 'utf16le')))).toMatch(/save it as UTF-8/);
    const gbk = Buffer.from('rules:\n  - { action: deny, when: { path: /\xd6\xd0 } }', 'latin1');
    expect(errorOf(fileWith(gbk))).toMatch(/:2:\d+: rules\[0\].when.path: has bytes that are not UTF-8/);
  });

  it.each([
    'googleusercontent.com',
    'bc.googleusercontent.com',
    '*.GoogleUserContent.com.',
    'ap-southeast-1.compute.amazonaws.com',
    'ec2-*.compute.amazonaws.com',
    'your-server.de',
    'bcebos.com',
    'baidubce.com',
    'bceapp.com',
    'hwclouds-dns.com',
    'myqcloud.com',
    'aliyuncs.com',
    'cloudapp.azure.com',
    'azure.com',
    'yandexcloud.net',
    'hn.kd.ny.adsl',
    'neevabot.com',
    'com.cn',
  ])('refuses the domain %s, under which anyone can get a name', (domain) => {
    const policy = { crawlers: { googlebot: { domains: ['googlebot.com', domain] } } };
    expect(errorOf(policy)).toMatch(/^policy: crawlers.googlebot.domains\[1\]: anyone can get a name/);
  });

  it.each([
    [['a', 'a'], /^policy: rules\[1\].name: an earlier rule is named "a"/],
    [['rule-2', undefined], /^policy: rules\[1\]: an earlier rule is named "rule-2"/],
    [[undefined, 'rule-1'], /^policy: rules\[1\].name: an earlier rule is named "rule-1"/],
    [['builtin:spoofed'], /^policy: rules\[0\].name: names that start with "builtin:"/],
    [[' Builtin:mine'], /builtin:/],
  ])('refuses rules named %j', (names, message) => {
    expect(errorOf({ rules: names.map((name) => ({ name, action: 'allow' })) })).toMatch(message);
  });

  it('notices a misspelt key that is left empty', () => {
    expect(errorOf(fileWith('trustedProxy:'))).toMatch(/unknown key; did you mean "trustedProxies"/);
  });

  it('blames the flag or variable that gave the value', () => {
    const overrides = environmentOverrides({ SPIDERGATE_DNS_SERVERS: '1.2.3.4, nope' });
    expect(errorOf({}, overrides)).toBe(
      'SPIDERGATE_DNS_SERVERS: expected an IP address, with or without a port, found "nope"',
    );
  });

  it('refuses a policy that refers to itself', () => {
    expect(errorOf(fileWith('rules:\n  - action: deny\n    when: &w { not: *w }'))).toMatch(/nested more than|alias/);
  });

  it('refuses aliases that multiply', () => {
    const levels = Array.from({ length: 12 }, (_, i) => `a${i + 1}: &a${i + 1} [${`*a${i}, `.repeat(9)}]`);
    expect(errorOf(fileWith(['a0: &a0 x', ...levels].join('\n')))).toMatch(/^\S+ has more than 2,000,000 values$/);
  });

  it('never fails in any other way than with a PolicyError', () => {
    const keys = fc.constantFrom(
      ...Object.keys(policySchema.shape),
      'when',
      'not',
      'action',
      'crawler',
      'polite',
      'ip',
      '__proto__',
    );
    fc.assert(
      fc.property(fc.dictionary(keys, fc.anything({ key: keys, maxDepth: 3 }), { maxKeys: 3 }), (input) => {
        try {
          expect(loadPolicy(input).crawlers.size).toBeGreaterThan(0);
        } catch (error) {
          expect(error).toBeInstanceOf(PolicyError);
        }
      }),
      { seed: 1, numRuns: 500 },
    );
  });
});

describe('good policies', () => {
  const clean =
    'mode: observe\npaces:\n  polite:\n    interval: 1s\nrules:\n  - when: { crawler: sogou, method: POST }\n    action: deny\n';

  it.each([
    ['a BOM and CRLF', `\ufeff${clean.replaceAll('\n', '\r\n')}`],
    ['CR alone', clean.replaceAll('\n', '\r')],
    ['blank lines', clean.replaceAll('\n', '\n  \n')],
    [
      'values in another case',
      clean.replace('observe', 'Observe').replace('sogou', 'Sogou').replace('POST', 'post').replace('1s', '1S'),
    ],
    ['a comment in GBK', Buffer.from(`# \xd6\xd0\xce\xc4\n${clean}`, 'latin1')],
  ])('reads a file with %s as the clean one', (_, content) => {
    expect(load(content)).toEqual(load(clean));
  });

  it('gives an empty key, and an empty file, the defaults', () => {
    expect(
      load(
        'listen:\ndns:\n  timeout:\nrules:\ntls: ~\npaces:\n  polite:\n    interval:\ncrawlers:\n  sogou:\n    domains:\n',
      ),
    ).toEqual(loadPolicy({}));
    expect(load('# nothing\n')).toEqual(loadPolicy({}));
  });

  it("changes only Baidu's interval, and only the given field of a crawler", () => {
    const builtIn = loadPolicy({});
    const policy = load('paces: { polite: { interval: 10s } }\ncrawlers: { baiduspider: { ranges: 192.0.2.0/24 } }');
    expect(policy.paces.get('polite')).toEqual({
      name: 'polite',
      concurrency: 1,
      interval: 10_000,
      total: { concurrency: 8, interval: 0, claimsOnly: true },
      maxWait: 5000,
      maxHold: 60_000,
      maxQueue: 100,
    });
    expect({ ...policy.crawlers.get('baiduspider'), ranges: [] }).toEqual(builtIn.crawlers.get('baiduspider'));
    expect(builtIn.crawlers.get('baiduspider').ranges).toEqual([]);
  });

  it.each([
    ['a list closed at the margin', 'trustedProxies: [\n  loopback,\n  unix\n]'],
    ['a list at the margin', '---\ntrustedProxies:\n- loopback\n- unix\n...\n'],
    ['JSON with tabs', '{\n\t"trustedProxies": [\n\t\t"loopback", "unix"\n\t]\n}'],
    ['a merge', '<<: { trustedProxies: [loopback, unix] }'],
  ])('reads %s', (_, content) => {
    expect(load(content).trustedProxies).toEqual(['loopback', 'unix']);
  });

  it('keeps a token that looks like a number as it was written', () => {
    expect(load('admin: { token: 0123e5 }').admin.token).toBe('0123e5');
  });

  it('reads the environment into values of any type', () => {
    vi.stubEnv('MAX', '7');
    vi.stubEnv('PORT', '3000');
    const policy = load('upstream: http://127.0.0.1:${PORT}\ntarpit:\n  max: ${MAX}');
    expect([policy.upstream.origin, policy.tarpit.max]).toEqual(['http://127.0.0.1:3000', 7]);
  });

  it('lets variables override the file, and finds paths from where they were given', () => {
    const file = fileWith('mode: observe\nstateDir: state\nrobots: { file: robots.txt }');
    const variables = {
      SPIDERGATE_MODE: 'enforce',
      SPIDERGATE_STATE_DIR: 'here',
      SPIDERGATE_DNS_MAX_IN_FLIGHT: '9',
      SPIDERGATE_TRUSTED_PROXIES: 'loopback, unix',
    };
    expect(loadPolicy(file, environmentOverrides(variables))).toMatchObject({
      mode: 'enforce',
      stateDir: join(process.cwd(), 'here'),
      robots: { file: join(file, '../robots.txt') },
      dns: { maxInFlight: 9 },
      trustedProxies: ['loopback', 'unix'],
    });
  });

  it('prints a policy that loads to the same thing', () => {
    const policy = load(`${clean}hosts: { 例子.example: "unix:/run/site.sock" }\nlisten: "[::1]:80"`);
    const again = load(dump(printablePolicy(policy), { skipInvalid: true }));
    expect({ ...again, ownSources: policy.ownSources }).toEqual(policy);
  });

  it('prints no secret', () => {
    vi.stubEnv('KEY', 'hunter2');
    const printed = printablePolicy(
      loadPolicy({
        store: 'redis://:hunter2@cache.example',
        admin: { token: 'hunter2' },
        proxySecret: { header: 'x-secret', value: 'https://hunter2' },
        crawlers: { acme: { userAgents: 'AcmeBot', feeds: 'https://acme.example/ips?key=hunter2' } },
        rules: [
          { when: { headers: { 'X-Key': '${KEY}' } }, action: 'allow' },
          { when: { headers: { Authorization: 'Bearer hunter2' } }, action: 'allow' },
        ],
      }),
    );
    expect(JSON.stringify(printed)).not.toContain('hunter2');
    expect(printed.rules[0].when.headers).toEqual({ 'x-key': ['${KEY}'] });
  });
});

describe('the JSON Schema', () => {
  const validate = new Ajv({ strict: false }).compile(JSON.parse(jsonSchema()));

  it('is current (npm run generate)', () => {
    expect(readFileSync(SCHEMA_FILE, 'utf8')).toBe(jsonSchema());
  });

  it('accepts the shipped policies and rejects mistakes', () => {
    const config = join(import.meta.dirname, '../../config');
    for (const file of [
      'spidergate.yaml',
      ...readdirSync(join(config, 'examples')).map((name) => `examples/${name}`),
    ]) {
      validate(parse(readFileSync(join(config, file), 'utf8')));
      expect(validate.errors, file).toBeNull();
    }
    expect(validate({ rules: [{ action: 'deny', when: { not: { not: { kind: ['seo'] } } } }] })).toBe(true);
    for (const wrong of [
      { upstrem: 'x' },
      { mode: 'x' },
      { rules: [{}] },
      { rules: [{ action: 'deny', when: { not: { pth: '/' } } }] },
    ]) {
      expect(validate(wrong)).toBe(false);
    }
  });
});
