import type { Identity } from '../../model.ts';
import { REASONS, type Reason } from '../../reasons.ts';
import { ownRequests } from '../findings.ts';
import { CLAIMED, type CrawlerReport, type UrlCount } from '../report.ts';
import { barList, dot, identityBar, sparkline } from './charts.ts';
import type { Words } from './english.ts';
import { count, moment, percent, size } from './formats.ts';
import { type Content, html, type Markup, section } from './html.ts';

const STATUSES_SHOWN = 8;

const statusColour = (status: number): Identity =>
  status >= 500
    ? 'spoofed'
    : status >= 400
      ? 'inconclusive'
      : status >= 200 && status < 300
        ? 'verified'
        : 'unverifiable';

const panel = (title: string, body: Content): Markup => html`<div class="panel"><h3>${title}</h3>${body}</div>`;

function list(title: string, rows: [label: Content, value: string][]): Content {
  const items = rows.map(([label, value]) => html`<li><span>${label}</span><span class="number">${value}</span></li>`);
  return rows.length > 0 && panel(title, html`<ul class="rows">${items}</ul>`);
}

const urlRows = (top: UrlCount[]): [Content, string][] =>
  top.slice(0, 5).map(({ url, requests }) => [html`<code class="clip" title="${url}">${url}</code>`, count(requests)]);

function behaviour(crawler: CrawlerReport, words: Words): Content {
  const { peak, repeats, robots, gaps, outcome } = crawler;
  const own = ownRequests(crawler);
  const facts = [
    [words.addresses, count(crawler.addresses)],
    [words.urls, count(crawler.urls)],
    [words.repeats, `${count(repeats.requests)} · ${percent(repeats.requests, own)}`],
    [words.violations, robots ? count(robots.violations) : words.notChecked],
    [words.peakPerMinute, count(peak.perMinute)],
    [words.peakPerSecond, count(peak.perSecond)],
    [words.peakAt, peak.at && moment(peak.at)],
    [`${words.delayed} / ${words.refused}`, `${count(outcome.delayed)} / ${count(outcome.refused)}`],
  ];
  const statuses = Object.entries(crawler.statuses)
    .sort((a, b) => b[1] - a[1])
    .slice(0, STATUSES_SHOWN)
    .map(([label, value]) => ({ label, value, colour: statusColour(Number(label)) }));
  const gapBars = gaps.map(({ from, count: value }, index) => {
    const to = gaps[index + 1]?.from;
    return { label: to ? `< ${words.span(to)}` : `≥ ${words.span(from)}`, value };
  });
  return [
    html`<dl class="facts">${facts.map(([name, value]) => html`<div><dt>${name}</dt><dd>${value}</dd></div>`)}</dl>`,
    panel(words.statuses, barList(statuses)),
    panel(words.gaps, barList(gapBars)),
    list(
      words.topAddresses,
      crawler.topAddresses.slice(0, 6).map(({ address, requests }) => [html`<code>${address}</code>`, count(requests)]),
    ),
    list(words.repeats, urlRows(repeats.top)),
    list(words.violations, urlRows(robots?.top ?? [])),
    list(
      words.traps,
      crawler.traps.map(({ pattern, cause, urls, example }) => [
        html`<code>${pattern}</code> ${words.trapCauses[cause]}<small><code class="clip" title="${example}">${example}</code></small>`,
        count(urls),
      ]),
    ),
  ];
}

function details(crawler: CrawlerReport, words: Words): Markup {
  const identities = CLAIMED.filter((identity) => crawler[identity] > 0).map((identity): [Content, string] => [
    [dot(identity), words.identities[identity]],
    `${count(crawler[identity])} · ${size(crawler.bytesBy[identity])}`,
  ]);
  const reasons = (Object.entries(crawler.reasons) as [Reason, number][]).map(
    ([reason, requests]): [Content, string] => [[dot(REASONS[reason].identity), words.reason(reason)], count(requests)],
  );
  return html`<div class="details">${ownRequests(crawler) > 0 && behaviour(crawler, words)}${list(words.identity, identities)}${list(words.reasons, reasons)}</div>`;
}

/** The column's name is read out with each value, since the row is a button and no table. */
function cell(label: string, value: string, style: string): Markup {
  return html`<span class="number ${style} ${value === '0' && 'none'}"><span class="unseen">${label} </span>${value}</span>`;
}

function row(crawler: CrawlerReport, words: Words): Markup {
  return html`<details id="crawler-${crawler.id}"><summary id="open-${crawler.id}">
    <span class="name"><b>${crawler.name}</b> <small>${crawler.operator !== crawler.name && crawler.operator}</small></span>
    ${cell(words.requests, count(crawler.requests), '')}${identityBar(crawler, words)}
    ${cell(words.identities.verified, count(crawler.verified), '')}${cell(words.identities.spoofed, count(crawler.spoofed), 'bad')}
    ${cell(words.bytes, size(crawler.bytes), 'wide')}${cell(words.peakPerMinute, count(crawler.peak.perMinute), 'wide')}
    <span class="wide">${sparkline(crawler.timeline, CLAIMED)}</span>
  </summary>${details(crawler, words)}</details>`;
}

export function crawlersSection(crawlers: CrawlerReport[], words: Words): Markup {
  if (crawlers.length === 0) return section('crawlers', words.crawlers, words.noCrawlers, undefined);
  const head = html`<div class="columns" aria-hidden="true"><span>${words.crawler}</span>
    <span class="number">${words.requests}</span><span class="wide">${words.identity}</span>
    <span class="number">${words.identities.verified}</span><span class="number">${words.identities.spoofed}</span>
    <span class="number wide">${words.bytes}</span><span class="number wide">${words.peakPerMinute}</span>
    <span class="wide">${words.activity}</span></div>`;
  return section('crawlers', words.crawlers, words.crawlersLead, [
    head,
    crawlers.map((crawler) => row(crawler, words)),
  ]);
}
