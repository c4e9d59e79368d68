import { readFileSync } from 'node:fs';
import { loadPolicy } from '../../src/config/load.ts';
import { parseAddress } from '../../src/net/address.ts';
import { REASONS } from '../../src/reasons.ts';
import { Rules } from '../../src/rules/rules.ts';

export const SEEDED = { seed: 20_250_101, numRuns: 300 };

export function visitOf({ target = '/', method = 'GET', host = 'example.com', userAgent = '', headers = {} } = {}) {
  return { peer: '127.0.0.1', secure: false, target, method, host, userAgent, header: (name) => headers[name] };
}

/** A claim is verified unless another reason is given. */
export function inputOf(policy, { claim, reason, ip = '203.0.113.7', robots, crawlDelay, ...visit } = {}) {
  const why = reason ?? (claim ? 'dns-confirmed' : 'no-claim');
  return {
    visit: visitOf(visit),
    address: parseAddress(ip),
    identity: REASONS[why].identity,
    reason: why,
    claim: policy.crawlers.get(claim),
    robots,
    crawlDelay,
  };
}

/** Returns `decide`; `decide.brief` gives "rule action pace upstream", and `decide.steps` the trace. */
export function rulesOf(rules, settings = {}) {
  const policy = loadPolicy({ rules, ...settings });
  const compiled = new Rules(policy);
  const decide = (visit, trace) => compiled.decide(inputOf(policy, visit), trace);
  const brief = (visit) => {
    const { rule, action, pace, upstream } = decide(visit);
    return [rule, action, pace?.name, upstream?.text].filter(Boolean).join(' ');
  };
  const steps = (visit) => {
    const trace = [];
    decide(visit, trace);
    return trace;
  };
  return Object.assign(decide, { brief, steps });
}

/** Tells a condition's three values apart: only a yes is allowed, and a maybe is still refused. */
export function truthOf(when) {
  const decide = rulesOf([
    { name: 'yes', when, action: 'allow' },
    { name: 'maybe', when, action: 'deny' },
    { name: 'no', action: 'allow' },
  ]);
  return (visit) => decide(typeof visit === 'string' ? { target: visit } : visit).rule;
}

export const docPage = (name) => readFileSync(new URL(`../../docs/${name}`, import.meta.url), 'utf8');

/** The cells of the table whose head starts with `head`, without their backticks. */
export function docTable(name, head) {
  const page = docPage(name);
  const [, , ...rows] = page.slice(page.indexOf(head)).split('\n\n')[0].trim().split('\n');
  return rows.map((row) => row.replaceAll('`', '').slice(2, -2).split(' | '));
}
