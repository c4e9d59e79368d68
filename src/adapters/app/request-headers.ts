import { IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import type { Verdict } from '../../model.ts';
import type { NodeVisit } from '../../net/node-visit.ts';
import { without } from '../../proxy/header-names.ts';
import { isVerdictHeader } from '../../proxy/request-headers.ts';
import { privateKey } from './private-key.ts';

const sample = Object.assign(new IncomingMessage({} as Socket), { headersDistinct: {} });
/** Node builds `headersDistinct` on first use, from this many of the raw headers. To build it here costs far more. */
const RAW_COUNT = privateKey(sample, 'kHeadersCount') ?? Symbol();
const DISTINCT = privateKey(sample, 'kHeadersDistinct') ?? Symbol();

/** Serverless adapters and `injectWS` make requests that have `headers` alone. */
export function fillRawHeaders(request: IncomingMessage): void {
  if (request.rawHeaders?.length) return;
  request.rawHeaders = Object.entries(request.headers).flatMap(([name, values = []]) =>
    [values].flat().flatMap((value) => [name, String(value)]),
  );
}

function drop(request: IncomingMessage, unwanted: (name: string) => boolean): void {
  const { headers, rawHeaders } = request;
  for (const name of Object.keys(headers)) if (unwanted(name)) delete headers[name];
  // Under HTTP/2 the list itself cannot be replaced.
  rawHeaders.splice(0, rawHeaders.length, ...without(rawHeaders, unwanted));
}

function replace(request: IncomingMessage, name: string, value: string): void {
  const key = name.toLowerCase();
  drop(request, (each) => each.toLowerCase() === key);
  request.headers[key] = value;
  request.rawHeaders.push(name, value);
}

/** Leaves the app the gate's verdict headers and no client's copy, and only the User-Agent and Host that were judged. */
export function showVerdict(request: IncomingMessage, visit: NodeVisit, { identity, crawler }: Verdict): void {
  const { headers, rawHeaders } = request;
  if (visit.hasVerdictHeader) drop(request, isVerdictHeader);
  if (visit.repeatsUserAgent) replace(request, 'User-Agent', visit.userAgent);
  if (visit.overridesHost) replace(request, 'Host', visit.host);

  headers['x-spidergate-identity'] = identity;
  rawHeaders.push('X-Spidergate-Identity', identity);
  if (crawler !== undefined) {
    headers['x-spidergate-crawler'] = crawler;
    rawHeaders.push('X-Spidergate-Crawler', crawler);
  }
  const internals = request as unknown as Record<symbol, unknown>;
  if (internals[RAW_COUNT] !== undefined) internals[RAW_COUNT] = rawHeaders.length;
  if (internals[DISTINCT]) internals[DISTINCT] = undefined;
}
