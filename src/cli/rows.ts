import type { Crawler } from '../config/crawler-schema.ts';
import { forwardAnswer, type ListCheck, NO_NAME } from '../explain/proofs.ts';
import type { Lookup } from '../identity/dns/lookup.ts';
import type { Address } from '../net/address.ts';
import { printable } from '../text.ts';
import { hanging, paint } from './terminal.ts';

export type Row = readonly [label: string, text: string];

/** A label and its text on each line. The text must be printable already. */
export function formatRows(rows: readonly Row[], margin = ''): string {
  const width = 13;
  const lines = rows.map(([label, text]) =>
    hanging(margin + paint('dim', label.padEnd(width)), margin.length + width, text),
  );
  return lines.join('\n');
}

export function listRows(checks: readonly ListCheck[], { name }: Crawler): Row[] {
  return checks.map(({ list, source, listed, error }): Row => {
    const where = listed ? 'in' : 'not in';
    if (list === 'ranges') return ['Ranges', printable(`${where} the ranges of ${name}`)];
    if (list === 'networks') return ['Networks', printable(`${where} a known network of ${name}`)];
    if (list === 'reportedNetworks') return ['Networks', printable(`in a network reported to be of ${name}`)];
    return ['Feed', printable(error ? `not read (${error}): ${source}` : `${where} ${source}`)];
  });
}

/** The two steps that Baidu describes: from the address to its name, and from that name back. */
export function dnsRows({ text }: Address, { ptr, names }: Lookup): Row[] {
  const reverse = names.map(({ name }) => printable(name)).join(', ') || NO_NAME[ptr];
  const forward = names.map((check): Row => {
    const name = printable(check.name);
    if (check.forward === 'unasked') return ['Forward DNS', `not asked: ${name} is under no crawler's domain`];
    const remark = { match: ', the same address', mismatch: ', another address' }[check.forward as string] ?? '';
    return ['Forward DNS', `${name} → ${forwardAnswer(check)}${remark}`];
  });
  return [['Reverse DNS', `${text} → ${reverse}`], ...forward];
}
