import type { AuditReport } from '../../audit/audit-report.ts';
import { IDENTITIES, type Identity } from '../../model.ts';
import type { LiveReport } from '../../monitor/monitor.ts';
import { CLAIMED, type ImpostorReport, type Report, type RuleReport } from '../report.ts';
import { dot, sparkline, timelineChart } from './charts.ts';
import type { Words } from './english.ts';
import { count, percent, size } from './formats.ts';
import { type Column, type Content, html, type Markup, section, table } from './html.ts';
import { notesOf } from './notes.ts';

export type PageReport = AuditReport | LiveReport;

export function tiles(report: PageReport, words: Words): Markup {
  const { identities, requests } = report;
  const claims = requests - identities.anonymous.requests;
  const tile = (name: string, value: number, note: string, shown: readonly Identity[]): Markup =>
    html`<div><dt>${name}</dt><dd><b>${count(value)}</b><small>${note}</small>${sparkline(report.timeline, shown)}</dd></div>`;
  const share = (identity: Identity): Markup => {
    const { requests: value } = identities[identity];
    return tile(words.identities[identity], value, words.shareOfClaims(percent(value, claims)), [identity]);
  };
  return html`<dl class="tiles">
    ${tile(words.allRequests, requests, 'live' in report ? words.span(Date.parse(report.to ?? '') - Date.parse(report.from ?? '')) : size(report.bytes), [...CLAIMED, 'anonymous'])}
    ${tile(words.claims, claims, words.shareOfAll(percent(claims, requests)), CLAIMED)}
    ${share('verified')}${share('spoofed')}
  </dl>`;
}

export function findingsSection({ findings }: PageReport, words: Words): Content {
  const items = findings.map((finding) => {
    const [headline, advice] = words.findings[finding.code](finding);
    return html`<li class="${finding.level}"><b>${headline}</b> <span>${advice}</span></li>`;
  });
  return items.length > 0 && section('findings', words.findingsTitle, '', html`<ul>${items}</ul>`);
}

export function timelineSection({ timeline, identities, crawlers }: Report, words: Words): Content {
  const legend = CLAIMED.filter((identity) => identities[identity].requests > 0).map(
    (identity) =>
      html`<li>${dot(identity)}${words.identities[identity]} <b>${count(identities[identity].requests)}</b></li>`,
  );
  return (
    crawlers.length > 0 &&
    section('timeline', words.timeline, words.timelineLead(words.span(timeline.step)), [
      html`<ul class="legend">${legend}</ul>`,
      timelineChart(timeline, words),
    ])
  );
}

export function impostorsSection({ impostors, crawlers }: Report, words: Words): Content {
  const nameOf = (id: string): string => crawlers.find((crawler) => crawler.id === id)?.name ?? id;
  const columns: Column<ImpostorReport>[] = [
    { title: words.network, cell: ({ network }) => html`<code class="whole">${network}</code>` },
    { title: words.requests, cell: ({ requests }) => count(requests), style: 'number' },
    { title: words.addresses, cell: ({ addresses }) => count(addresses), style: 'number wide' },
    { title: words.bytes, cell: ({ bytes }) => size(bytes), style: 'number wide' },
    { title: words.posedAs, cell: ({ claims }) => claims.map(nameOf).join(', ') },
    {
      title: words.example,
      cell: ({ example }) =>
        html`<code class="clip">${example.address} ${example.url}</code><small>${words.reason(example.reason)}</small>`,
      style: 'wide',
    },
  ];
  return (
    impostors.length > 0 &&
    section('impostors', words.impostors, words.impostorsLead, table(words.impostors, columns, impostors))
  );
}

export function rulesSection(report: PageReport, words: Words): Content {
  const live = 'live' in report;
  const amount = (value: number, text = count(value)): Content =>
    value > 0 ? text : html`<span class="none">–</span>`;
  const who = (rule: RuleReport): Content =>
    IDENTITIES.filter((identity) => rule[identity] > 0).map((identity) => [
      dot(identity),
      `${words.identities[identity]} `,
    ]);
  const columns: Column<RuleReport>[] = [
    {
      title: words.rule,
      cell: (rule) =>
        html`<code>${rule.rule.split(/(?<=:)/).map((part) => html`${part}<wbr>`)}</code><small class="wide">${who(rule)}</small>`,
    },
    { title: words.action, cell: ({ action }) => html`<span class="action ${action}">${words.actions[action]}</span>` },
    { title: words.requests, cell: ({ requests }) => count(requests), style: 'number wide' },
    { title: words.passed, cell: ({ passed }) => amount(passed), style: 'number' },
    { title: words.delayed, cell: ({ delayed }) => amount(delayed), style: 'number' },
    { title: words.refused, cell: ({ refused }) => amount(refused), style: 'number' },
    {
      title: words.longestWait,
      cell: ({ longestWait }) => amount(longestWait, words.span(longestWait)),
      style: 'number wide',
    },
  ];
  if (!live) {
    columns.push({
      title: words.bytesSaved,
      cell: ({ refusedBytes }) => amount(refusedBytes, size(refusedBytes)),
      style: 'number wide',
    });
  }
  const [title, lead] = live ? [words.hasDone, words.hasDoneLead] : [words.wouldHaveDone, words.wouldHaveDoneLead];
  return report.rules.length > 0 && section('rules', title, lead, table(title, columns, report.rules));
}

function linesNote({ lines, unreadable, audit }: AuditReport, words: Words): Markup {
  const samples = audit.unreadableLines.map(
    ({ file, line, flaw, text }) =>
      html`<small>${file}:${line} · ${words.flaws[flaw]} <code class="clip">${text}</code></small>`,
  );
  return html`<li>${words.linesRead(lines, unreadable)}${samples}</li>`;
}

export function notesSection(report: PageReport, words: Words): Markup {
  const meanings = IDENTITIES.map(
    (identity) =>
      html`<div><dt>${dot(identity)}${words.identities[identity]}</dt><dd>${words.meanings[identity]}</dd></div>`,
  );
  const notes = notesOf(report, words).map((note) => html`<li>${note}</li>`);
  return section(
    'notes',
    words.notes,
    '',
    html`<div class="halves"><ul>${'audit' in report && linesNote(report, words)}${notes}</ul><dl>${meanings}</dl></div>`,
  );
}
