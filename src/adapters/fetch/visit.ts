import { toBytes } from '../../bytes.ts';
import type { Visit } from '../../model.ts';
import { splitAbsoluteTarget } from '../../net/target.ts';

export interface VisitInput {
  /** The address of the connection's other end. Leave it out only for a Unix socket. */
  readonly ip: string | undefined;
  readonly userAgent?: string | undefined;
  /** A whole URL, or a path and query. Default: `/`. */
  readonly url?: string | undefined;
  readonly method?: string | undefined;
  readonly headers?: Headers | Readonly<Record<string, string | readonly string[] | undefined>> | undefined;
}

/** Not by `new Headers`, which throws at HTTP/2's pseudo-headers and at text that a log may well hold. */
function readerOf(headers: VisitInput['headers'] = {}): Visit['header'] {
  if (typeof headers.get === 'function') return (name) => (headers as Headers).get(name) ?? undefined;
  const entries = Object.entries(headers);
  return (name) => {
    const values = entries.flatMap(([key, value]) => (key.toLowerCase() === name ? (value ?? []) : []));
    return values.length > 0 ? values.join(', ') : undefined;
  };
}

export function visitOf({ ip, userAgent, url = '/', method = 'GET', headers }: VisitInput): Visit {
  if (ip !== undefined && typeof ip !== 'string')
    throw new TypeError("spidergate needs the peer's address as a string");
  const header = readerOf(headers);
  const absolute = splitAbsoluteTarget(url);
  const target = absolute?.target ?? url;
  const agent = userAgent ?? header('user-agent');
  return {
    peer: ip,
    method: method.toUpperCase(),
    target: toBytes(target),
    host: absolute?.host ?? header('host') ?? '',
    userAgent: agent ?? '',
    secure: url.startsWith('https:'),
    header: (name) => (name === 'user-agent' ? agent : header(name)),
  };
}
