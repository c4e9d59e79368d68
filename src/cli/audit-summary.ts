import { stripVTControlCharacters } from 'node:util';
import Table from 'cli-table3';
import type { AuditReport } from '../audit/audit-report.ts';
import { english as words } from '../report/page/english.ts';
import { count, percent, period, size } from '../report/page/formats.ts';
import { notesOf } from '../report/page/notes.ts';
import { CLAIMED, type CrawlerReport, type ImpostorReport, type RuleReport } from '../report/report.ts';
import { printable } from '../text.ts';
import { hanging, IDENTITY_STYLES, paint, type Style } from './terminal.ts';

const CRAWLERS_SHOWN = 20;
const IMPOSTORS_SHOWN = 5;
const SAMPLE_WIDTH = 160;

const BORDERS =
  'top top-mid top-left top-right bottom bottom-mid bottom-left bottom-right left-mid mid mid-mid right right-mid';
const NO_BORDERS = { ...Object.fromEntries(BORDERS.split(' ').map((name) => [name, ''])), left: '', middle: '' };

interface Column<Row> {
  title: string;
  cell(row: Row): string;
  text?: true;
}

/** On a narrow terminal, columns drop from the right. */
function table<Row>(title: string, columns: Column<Row>[], rows: Row[]): string[] {
  if (rows.length === 0) return [];
  const drawn = new Table({
    head: columns.map((column) => paint('dim', column.title)),
    colAligns: columns.map(({ text }) => (text ? 'left' : 'right')),
    chars: NO_BORDERS,
    style: { head: [], border: [], 'padding-left': 2, 'padding-right': 0 },
  });
  drawn.push(...rows.map((row) => columns.map(({ cell }) => cell(row))));
  const text = drawn.toString();
  const tooWide = stripVTControlCharacters(text).indexOf('\n') > process.stdout.columns;
  if (tooWide && columns.length > 2) return table(title, columns.slice(0, -1), rows);
  return ['', paint('bold', title), text.replace(/ +$/gm, '')];
}

const amount = (value: number, style: Style = 'reset', text = count(value)): string =>
  value > 0 ? paint(style, text) : paint('dim', '-');

function crawlerTable({ crawlers, identities, audit }: AuditReport): string[] {
  const shown = CLAIMED.filter((identity, index) => index < 2 || identities[identity].requests > 0);
  const columns: Column<CrawlerReport>[] = [
    { title: words.crawler, cell: ({ id }) => id, text: true },
    { title: words.requests, cell: ({ requests }) => count(requests) },
    ...shown.map((identity) => ({
      title: words.identities[identity],
      cell: (crawler: CrawlerReport) => amount(crawler[identity], IDENTITY_STYLES[identity]),
    })),
    { title: 'Peak/min', cell: ({ peak }) => amount(peak.perMinute) },
    { title: words.bytes, cell: ({ bytes }) => size(bytes) },
    { title: words.addresses, cell: ({ addresses }) => amount(addresses) },
    { title: 'Repeats', cell: ({ repeats }) => amount(repeats.requests) },
  ];
  if (audit.robots) columns.push({ title: 'Disallowed', cell: ({ robots }) => amount(robots?.violations ?? 0) });
  const more = crawlers.length - CRAWLERS_SHOWN;
  return [
    ...table(words.crawlers, columns, crawlers.slice(0, CRAWLERS_SHOWN)),
    ...(more > 0 ? [paint('dim', `  and ${more} more, in --html and --json`)] : []),
  ];
}

const IMPOSTOR_COLUMNS: Column<ImpostorReport>[] = [
  { title: words.network, cell: ({ network }) => network, text: true },
  { title: words.requests, cell: ({ requests }) => amount(requests, 'red') },
  { title: words.addresses, cell: ({ addresses }) => count(addresses) },
  {
    title: words.posedAs,
    cell: ({ claims }) => claims.slice(0, 3).join(', ') + (claims.length > 3 ? ', …' : ''),
    text: true,
  },
  { title: words.reasons, cell: ({ example }) => example.reason, text: true },
];

const RULE_COLUMNS: Column<RuleReport>[] = [
  { title: words.rule, cell: ({ rule }) => printable(rule), text: true },
  { title: words.action, cell: ({ action }) => action, text: true },
  { title: words.passed, cell: ({ passed }) => amount(passed) },
  { title: words.delayed, cell: ({ delayed }) => amount(delayed, 'yellow') },
  { title: words.refused, cell: ({ refused }) => amount(refused, 'red') },
  { title: words.bytesSaved, cell: ({ refusedBytes }) => amount(refusedBytes, 'reset', size(refusedBytes)) },
  { title: words.longestWait, cell: ({ longestWait }) => amount(longestWait, 'reset', words.span(longestWait)) },
];

function headline({ requests, bytes, identities, from, to, crawlers }: AuditReport): string[] {
  const { anonymous } = identities;
  const claims = requests - anonymous.requests;
  const shares = CLAIMED.filter((identity) => identities[identity].requests > 0).map((identity) =>
    paint(
      IDENTITY_STYLES[identity],
      `${count(identities[identity].requests)} ${words.identities[identity].toLowerCase()}`,
    ),
  );
  const ofBytes = bytes > 0 ? `, ${percent(bytes - anonymous.bytes, bytes)} of the bytes` : '';
  const who = `${paint('bold', count(claims))} (${percent(claims, requests)}${ofBytes}) claim to be crawlers: ${shares.join(', ')}.`;
  return [
    hanging(
      '',
      0,
      `${paint('bold', count(requests))} request${requests === 1 ? '' : 's'}, ${size(bytes)}, ${period(from ?? '', to ?? '')}`,
    ),
    hanging('', 0, crawlers.length > 0 ? who : words.noCrawlers),
  ];
}

function findingLines({ findings }: AuditReport): string[] {
  const lines = findings.map((finding) => {
    const [statement, advice] = words.findings[finding.code](finding);
    const problem = finding.level === 'problem';
    const text = `${paint(problem ? 'red' : 'reset', statement)}\n${paint('dim', advice)}`;
    return hanging(problem ? paint('red', '  ! ') : '  • ', 4, text);
  });
  return lines.length > 0 ? ['', paint('bold', words.findingsTitle), ...lines] : [];
}

export function unreadableLines({ audit }: AuditReport): string[] {
  return audit.unreadableLines.map(({ file, line, flaw, text }) => {
    const place = `  ${file}:${line}: ${words.flaws[flaw]}: `;
    const room = Math.max((process.stdout.columns ?? SAMPLE_WIDTH) - place.length - 1, SAMPLE_WIDTH / 4);
    return place + (text.length > room ? `${text.slice(0, room)}…` : text);
  });
}

/** The report for a terminal. `pageFile` is where the whole of it was written, if it was. */
export function summaryOf(report: AuditReport, pageFile: string | undefined): string {
  const note = (text: string): string => hanging('', 0, paint('dim', text));
  return [
    ...headline(report),
    ...findingLines(report),
    ...crawlerTable(report),
    ...table(words.impostors, IMPOSTOR_COLUMNS, report.impostors.slice(0, IMPOSTORS_SHOWN)),
    ...table(words.wouldHaveDone, RULE_COLUMNS, report.rules),
    '',
    note(words.linesRead(report.lines, report.unreadable)),
    ...unreadableLines(report).map((line) => paint('dim', line)),
    ...notesOf(report, words).map(note),
    pageFile ? `The full report is in ${printable(pageFile)}` : 'For charts and details, add: --html report.html',
  ].join('\n');
}
