import { printable } from '../../text.ts';
import { printJson } from '../common.ts';
import { counted, hanging, paint, type Style } from '../terminal.ts';
import type { Finding } from './finding.ts';

const TITLES = {
  verification: 'Verification',
  origin: 'Origin',
  robots: 'robots.txt',
  policy: 'Policy',
  deployment: 'Deployment',
} as const;

const STYLES: Readonly<Record<Finding['level'], Style>> = {
  ok: 'green',
  skipped: 'dim',
  warning: 'yellow',
  error: 'red',
};
const INDENT = 11;

export interface Section {
  readonly check: keyof typeof TITLES;
  readonly site?: string | undefined;
  readonly findings: readonly Finding[];
}

function formatFinding({ level, message, fix }: Finding): string {
  const head = hanging(`  ${paint(STYLES[level], level.padEnd(INDENT - 2))}`, INDENT, printable(message));
  return fix ? `${head}\n${hanging('→ '.padStart(INDENT + 2), INDENT + 2, paint('cyan', printable(fix)))}` : head;
}

function formatSection({ check, site, findings }: Section): string {
  const title = paint('bold', TITLES[check]) + (site ? `  ${printable(site)}` : '');
  return [title, ...findings.map(formatFinding)].join('\n');
}

/** Prints the findings, and gives the exit code. */
export function report(sections: readonly Section[], json = false): number {
  const findings = sections.flatMap(({ findings: each, check, site }) =>
    each.map((finding) => ({ check, site: site || undefined, ...finding })),
  );
  const count = (wanted: Finding['level']): number => findings.filter(({ level }) => level === wanted).length;
  const [errors, warnings] = [count('error'), count('warning')];
  if (json) {
    printJson({ ok: errors === 0, errors, warnings, findings });
  } else {
    const verdict =
      errors > 0
        ? 'Something blocks a search engine or breaks the gate'
        : 'Nothing that was checked blocks a major search engine';
    const summary = `${verdict}: ${counted(errors, 'error')}, ${counted(warnings, 'warning')}.`;
    const shown = sections.filter((section) => section.findings.length > 0);
    console.log([...shown.map(formatSection), hanging('', 0, summary)].join('\n\n'));
  }
  return errors > 0 ? 1 : 0;
}
