import { toBytes } from '../../bytes.ts';
import type { Policy } from '../../config/schema.ts';
import type { Visit } from '../../model.ts';
import type { Address } from '../../net/address.ts';
import { parseForwardedAddress } from '../../net/forwarded.ts';
import { visitOf } from '../../net/plain-visit.ts';
import { printable } from '../../text.ts';
import type { PolicyFlags } from '../common.ts';
import { forwardingHeader, headerOf, placeOf } from '../request.ts';
import { UsageError } from '../usage-error.ts';

export interface ExplainFlags extends PolicyFlags {
  readonly ip?: string;
  readonly peer?: string;
  readonly ua?: string;
  readonly url?: string;
  readonly method?: string;
  readonly header?: readonly string[];
}

function addressOf(flag: string, text: string): Address {
  const address = parseForwardedAddress(text);
  if (!address) throw new UsageError(`${flag} takes an IP address, not "${printable(text)}"`);
  return address;
}

/** The request that the flags describe. */
export function visitAsked(flags: ExplainFlags, { clientIpHeader, forwardAuth }: Policy): Visit {
  const { ip, peer, ua, url = '/', method = 'GET' } = flags;
  const headers = (flags.header ?? []).map(headerOf);
  const given = (wanted: string): string | undefined => headers.find(([name]) => name.toLowerCase() === wanted)?.[1];
  if (ip === undefined && peer === undefined) throw new UsageError("give the client's address with --ip");
  if (ua !== undefined) headers.unshift(['User-Agent', toBytes(ua)]);
  if (given('user-agent') === undefined) throw new UsageError('give the User-Agent with --ua (--ua "" for none)');
  if (!/^[a-z-]+$/i.test(method)) throw new UsageError(`--method takes an HTTP method, not "${printable(method)}"`);

  const client = ip === undefined ? undefined : addressOf('--ip', ip);
  const proxy = peer === undefined || peer === 'unix' ? undefined : addressOf('--peer', peer);
  if (client && peer !== undefined) headers.push(forwardingHeader(clientIpHeader, client));
  const place = placeOf(url);
  const host = given('host') ?? place.host;
  if (host && given('host') === undefined) headers.push(['Host', host]);
  const from = peer === undefined ? client : proxy;
  return { ...visitOf(from?.text, { ...place, host }, headers, method.toUpperCase()), relayed: Boolean(forwardAuth) };
}
