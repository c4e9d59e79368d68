import { loadPolicy } from '../src/config/load.ts';
import type { Policy, PolicyInput } from '../src/config/schema.ts';
import { parseAddress } from '../src/net/address.ts';
import { type MatchInput, Rules } from '../src/rules/rules.ts';
import { timeCalls } from './support/calls.ts';
import { printTable } from './support/table.ts';

const VISITS = 4096;
const WORDS = ['shop', 'blog', 'search', 'account', 'media', 'tag', 'archive', 'api', 'news', 'help', 'cart'];
const CRAWLERS = ['gptbot', 'ccbot', 'ahrefsbot', 'googlebot', 'baiduspider', 'semrushbot', 'bingbot'];
const HEADERS = ['x-api-client', 'referer', 'accept-language'];

const pick = (list: readonly string[], n: number): string => list[n % list.length] as string;
const scatter = (n: number): number => Math.imul(n + 1, 0x9e3779b1) >>> 0;
const ipv4 = (value: number): string => [24, 16, 8, 0].map((shift) => (value >>> shift) & 255).join('.');
const ipv6 = (value: number): string => `2a00:${(value >>> 16).toString(16)}:${(value & 0xffff).toString(16)}::`;

/** Seven kinds of rule in turn; every tenth holds a thousand ranges. */
function mixedRules(count: number): PolicyInput['rules'] {
  const range = (n: number): string => (n % 10 ? `${ipv4(scatter(n))}/24` : `${ipv6(scatter(n))}/48`);
  const kinds = [
    (n: number) => ({ path: `/${pick(WORDS, n)}/${pick(WORDS, n >> 3)}-${n}/` }),
    (n: number) => ({ path: `/${pick(WORDS, n)}/*/export${n}*.csv$` }),
    (n: number) => ({ userAgent: `${pick(WORDS, n)}-fetcher${n}` }),
    (n: number) => ({ host: `${n % 2 ? '*.' : ''}tenant${n}.example.com` }),
    (n: number) => ({ headers: { [pick(HEADERS, n)]: `*partner${n}.example*` } }),
    (n: number) => ({ crawler: pick(CRAWLERS, n >> 3), path: `/${pick(WORDS, n)}/private${n}` }),
    (n: number) => ({ method: 'GET', query: `*filter${n}=` }),
  ];
  return Array.from({ length: count }, (_, n) => ({
    when: n % 10 ? kinds[n % kinds.length]?.(n) : { ip: Array.from({ length: 1000 }, (_, i) => range(n * 100 + i)) },
    action: n % 3 ? 'deny' : 'allow',
  }));
}

/** Strings as a parser makes them: flat, and shared with nothing. */
const received = (text: string): string => Buffer.from(text).toString('latin1');

function visits(policy: Policy, crawler: string, oddity = ''): MatchInput[] {
  const claim = policy.crawlers.get(crawler);
  return Array.from({ length: VISITS }, (_, n) => {
    const browser = `Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/${100 + (n % 40)}.0.0.0 Safari/537.36`;
    const query = n % 3 ? '' : `?page=${n % 9}&sort=price`;
    const headers = new Map([
      ['referer', received(`https://www.example.com/${pick(WORDS, n)}/`)],
      ['accept-language', received('zh-CN,zh;q=0.9,en;q=0.8')],
    ]);
    const value = scatter(n * 7919 + 500_000);
    return {
      visit: {
        peer: undefined,
        secure: false,
        method: 'GET',
        target: received(`/${pick(WORDS, n)}/${pick(WORDS, n >> 2)}-${n}/${oddity}some-title.html${query}`),
        host: received('www.example.com'),
        userAgent: received(
          claim ? `Mozilla/5.0 (compatible; ${claim.name}/2.1; +http://example.com/bot.html)` : browser,
        ),
        header: (name) => headers.get(name),
      },
      address: parseAddress(n % 5 ? ipv4(value) : ipv6(value)),
      identity: claim ? 'verified' : 'anonymous',
      reason: claim ? 'dns-confirmed' : 'no-claim',
      claim,
      robots: undefined,
      crawlDelay: undefined,
    };
  });
}

export async function run(): Promise<void> {
  const policies = [0, 10, 1000].map((count) => loadPolicy({ rules: mixedRules(count) }));
  const large = policies[2] as Policy;
  const engines = policies.map((policy) => new Rules(policy));
  const rows = Object.entries({
    'a person': visits(large, ''),
    'a verified crawler': visits(large, 'googlebot'),
    'a person, Chinese path': visits(large, '', encodeURI('中文标题')),
    'a person, path with //, .. and %2F': visits(large, '', 'a//../b%2F'),
  }).map(([name, list]) => {
    const facts = (turn: number): MatchInput => list[turn % VISITS] as MatchInput;
    const times = timeCalls(...engines.map((rules) => (turn: number) => rules.decide(facts(turn))), (turn) =>
      engines[2]?.decide(facts(turn), []),
    );
    return [name, ...times.map((time) => time.toFixed(3))];
  });
  const head = ['Visit', 'No rules', '10 rules', '1,000 rules, 100,000 ranges', 'The same, traced in order'];
  printTable('One decision, CPU µs', head, rows);
  const [compile = 0] = timeCalls(() => new Rules(large));
  console.log(`Compiling the 1,000 rules takes ${(compile / 1000).toFixed(0)} ms.`);
}
