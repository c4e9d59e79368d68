import type { Verdict } from '../model.ts';

/** In any spelling that a CGI server would fold into the same variable. A client's copies never pass. */
export function isVerdictHeader(name: string): boolean {
  return /^x[^a-z\d]spidergate[^a-z\d]/i.test(name);
}

/** The headers that tell the site who is calling. */
export function verdictHeaders({ identity, crawler }: Verdict): [name: string, value: string][] {
  const headers: [string, string][] = [['X-Spidergate-Identity', identity]];
  if (crawler !== undefined) headers.push(['X-Spidergate-Crawler', crawler]);
  return headers;
}
