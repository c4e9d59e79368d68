import { isIPv4, isIPv6 } from 'node:net';
import ipaddr from 'ipaddr.js';

/** `text` is the one canonical spelling. `value` is a number for IPv4 and a bigint for IPv6. */
export interface Address {
  readonly text: string;
  readonly value: number | bigint;
}

const MAPPED_PREFIX = '::ffff:';
const DOT = 46;
const ZERO = 48;

function ipv4(text: string): Address {
  let value = 0;
  let octet = 0;
  for (let i = 0; i < text.length; i++) {
    const code = text.charCodeAt(i);
    if (code === DOT) {
      value = (value + octet) * 256;
      octet = 0;
    } else {
      octet = octet * 10 + code - ZERO;
    }
  }
  return { text, value: value + octet };
}

/** Strict: no octal, short or padded forms. An IPv4-mapped address is its IPv4 address; a zone is dropped. */
export function parseAddress(text: string): Address | undefined {
  const unmapped = text.startsWith(MAPPED_PREFIX) ? text.slice(MAPPED_PREFIX.length) : text;
  if (isIPv4(unmapped)) return ipv4(unmapped);
  if (!isIPv6(text)) return undefined;
  const parsed = ipaddr.IPv6.parse(text.replace(/%.*/, ''));
  if (parsed.isIPv4MappedAddress()) return ipv4(parsed.toIPv4Address().toString());
  return {
    text: parsed.toRFC5952String(),
    value: parsed.parts.reduce((value, part) => (value << 16n) | BigInt(part), 0n),
  };
}

/** The /24 or the /64 around an address: what one customer of a provider usually holds. */
export function networkOf({ text, value }: Address): string {
  if (typeof value === 'number') return `${text.slice(0, text.lastIndexOf('.'))}.0/24`;
  return `${ipaddr.IPv6.networkAddressFromCIDR(`${text}/64`).toRFC5952String()}/64`;
}

/** What counts as one machine for pacing: an IPv4 address, or an IPv6 /64. */
export function machineOf(address: Address): string {
  return typeof address.value === 'number' ? address.text : networkOf(address);
}

/** The name under which DNS keeps an address's PTR records. */
export function reverseName({ text, value }: Address): string {
  if (typeof value === 'number') return `${text.split('.').reverse().join('.')}.in-addr.arpa`;
  return `${[...value.toString(16).padStart(32, '0')].reverse().join('.')}.ip6.arpa`;
}
