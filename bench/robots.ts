import robotsParser from 'robots-parser';
import { parseRobots } from '../src/robots/robots.ts';
import { timeCalls } from './support/calls.ts';
import { printTable } from './support/table.ts';

const SITE = 'https://example.com';
const WORDS = ['shop', 'blog', 'search', 'account', 'media', 'tag', 'archive', 'api', 'news', 'help', 'cart'];

const word = (n: number): string => WORDS[n % WORDS.length] as string;

function fileOf(rules: number): string {
  const forms = [
    (n: number) => `Disallow: /${word(n)}/${word(n >> 2)}-${n}/`,
    (n: number) => `Disallow: /*?${word(n)}${n}=`,
    (n: number) => `Allow: /${word(n)}/${n}/*.html$`,
    (n: number) => `Disallow: /${word(n)}/${n}`,
  ];
  const lines = Array.from({ length: rules }, (_, n) => forms[n % forms.length]?.(n));
  return [
    '# Crawlers',
    'User-agent: BadBot',
    'Disallow: /',
    '',
    'User-agent: *',
    ...lines,
    `Sitemap: ${SITE}/map.xml`,
  ].join('\n');
}

function rowsFor(rules: number): string[][] {
  const text = fileOf(rules);
  const urls = Array.from({ length: 512 }, (_, i) => {
    const n = (i * 37) % (rules * 2);
    return `${SITE}/${word(n)}/${n}/some-title-${i}.html${i % 3 ? '' : `?${word(i)}=1`}`;
  });
  const url = (turn: number): string => urls[turn % urls.length] as string;
  const parseTheirs = (): ReturnType<typeof robotsParser> => robotsParser(`${SITE}/robots.txt`, text);
  const [ours, theirs] = [parseRobots(text), parseTheirs()];
  if (urls.some((each) => ours.allows('Googlebot', each) !== theirs.isAllowed(each, 'Googlebot'))) {
    throw new Error('the parsers disagree');
  }
  const times = {
    // Patterns are compiled at the first check, so parsing alone would flatter spidergate.
    'parse and check one URL': timeCalls(
      (turn) => parseRobots(text).allows('Googlebot', url(turn)),
      (turn) => parseTheirs().isAllowed(url(turn), 'Googlebot'),
    ),
    'check a URL': timeCalls(
      (turn) => ours.allows('Googlebot', url(turn)),
      (turn) => theirs.isAllowed(url(turn), 'Googlebot'),
    ),
  };
  return Object.entries(times).map(([work, [a = 0, b = 0]]) => [
    `${rules} rules: ${work}`,
    a.toFixed(2),
    b.toFixed(2),
    `${(b / a).toFixed(1)}×`,
  ]);
}

export async function run(): Promise<void> {
  printTable('robots.txt, CPU µs', ['Work', 'spidergate', 'robots-parser', 'Ratio'], [10, 5000].flatMap(rowsFor));
}
