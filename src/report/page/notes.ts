import type { AuditReport } from '../../audit/audit-report.ts';
import type { LiveReport } from '../../monitor/monitor.ts';
import type { Words } from './english.ts';
import { count } from './formats.ts';

/** What a reader needs to know before trusting the figures. */
export function notesOf(report: AuditReport | LiveReport, words: Words): string[] {
  const limits = report.limits.map(({ name, limit }) => words.limits[name](count(limit)));
  if ('live' in report) return [words.sinceStart, ...limits];
  const { damagedFiles, checkedAt, robots } = report.audit;
  return [
    ...damagedFiles.map(words.damaged),
    ...limits,
    words.dnsIsToday(checkedAt.slice(0, 10)),
    ...(robots ? [] : [words.noRobots]),
  ];
}
