import type { Finding } from '../report/findings.ts';
import type { Report } from '../report/report.ts';
import type { Flaw } from './formats/entry.ts';

export interface UnreadableLine {
  file: string;
  line: number;
  flaw: Flaw;
  text: string;
}

export interface AuditReport extends Report {
  /** Lines that should be requests: no blanks, comments or servers' own messages. */
  lines: number;
  unreadable: number;
  findings: Finding[];
  audit: {
    files: string[];
    /** Gzip files that were cut short or damaged. */
    damagedFiles: string[];
    unreadableLines: UnreadableLine[];
    /** When DNS and the crawlers' lists were asked. */
    checkedAt: string;
    addressesChecked: number;
    /** Whether there was a robots.txt to hold requests against. */
    robots: boolean;
  };
}
