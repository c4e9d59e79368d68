import { ServerResponse } from 'node:http';
import { byName, HOP_BY_HOP, namedInConnection, tokensOf, without } from './header-names.ts';

const OWN_ROLES = ['connection', 'content-length', 'transfer-encoding', 'trailer', 'upgrade'] as const;

const roles = byName((name) => OWN_ROLES.find((role) => role === name) ?? (HOP_BY_HOP.has(name) ? 'dropped' : 'plain'));

/** What CDNs and caching proxies obey ahead of Cache-Control, and Cache-Control itself. */
const CACHING = /^((.+-)?cache-control|surrogate-control|edge-control|x-accel-expires)$/i;
const RESTRICTIONS = ['no-store', 'no-cache', 'no-transform'];

const LONGEST_RECENT = 64;
const recent = new Array<string>(1024).fill('');

/** A site repeats most of its headers. Comparing bytes with a recent text costs less than making the text anew. */
function textOf(bytes: Buffer): string {
  const { length } = bytes;
  if (length === 0 || length > LONGEST_RECENT) return bytes.toString('latin1');
  const slot = (length * 131 + (bytes[0] as number) * 31 + (bytes[length - 1] as number)) & (recent.length - 1);
  const text = recent[slot] as string;
  let same = 0;
  if (text.length === length) while (same < length && text.charCodeAt(same) === bytes[same]) same++;
  if (same < length) recent[slot] = bytes.toString('latin1');
  return recent[slot] as string;
}

/** The headers of an origin's answer, sorted into what passes on and what frames the body. */
export class ResponseHead {
  /** The end-to-end headers, as a flat list. */
  headers: string[] = [];
  /** The name and value of Content-Length. They are kept apart because they must be written last. */
  lengthName = '';
  length: string | undefined;
  coding: string | undefined;
  trailer: string | undefined;
  upgrade: string | undefined;

  constructor(raw: readonly Buffer[]) {
    let named: Set<string> | undefined;
    for (let i = 0; i < raw.length; i += 2) {
      const name = textOf(raw[i] as Buffer);
      const value = textOf(raw[i + 1] as Buffer);
      switch (roles(name)) {
        case 'plain':
          this.headers.push(name, value);
          break;
        case 'connection':
          named = namedInConnection(value, named);
          break;
        case 'content-length':
          this.lengthName = name;
          this.length = value;
          break;
        case 'transfer-encoding':
          this.coding = this.coding ? `${this.coding}, ${value}` : value;
          break;
        case 'trailer':
          this.trailer = this.trailer ? `${this.trailer}, ${value}` : value;
          break;
        case 'upgrade':
          this.upgrade = value;
          break;
      }
    }
    if (named) this.#dropNamed(named);
  }

  #dropNamed(named: ReadonlySet<string>): void {
    this.headers = without(this.headers, (name) => named.has(name.toLowerCase()));
  }

  /** Keeps shared caches from serving this answer to anyone else, and loosens nothing. */
  makePrivate(): void {
    const { headers } = this;
    const asked = headers.flatMap((name, i) =>
      i % 2 === 0 && name.toLowerCase() === 'cache-control' ? tokensOf(headers[i + 1] as string) : [],
    );
    const directives = ['private', ...RESTRICTIONS.filter((directive) => asked.includes(directive))];
    this.headers = [...without(headers, (name) => CACHING.test(name)), 'Cache-Control', directives.join(', ')];
  }

  /** Hands the head to Node, which sends it with the first write. */
  writeTo(response: ServerResponse, status: number, reason: string, hasBody: boolean): void {
    const { headers } = this;
    // Node garbles a non-ASCII Content-Disposition that follows Content-Length, and throws at a Trailer without chunks.
    if (this.length !== undefined) headers.push(this.lengthName, this.length);
    else if (this.trailer && hasBody && response.useChunkedEncodingByDefault) headers.push('Trailer', this.trailer);
    response.sendDate = false;
    if (Object.getPrototypeOf(response) === ServerResponse.prototype && response.getHeaderNames().length === 0) {
      response.writeHead(status, reason, headers);
    } else {
      mergeInto(response, headers);
      response.writeHead(status, reason);
    }
  }
}

/** Once an app has set a header, writeHead keeps only the last of each repeated name. The app's cookies stay. */
function mergeInto(response: ServerResponse, headers: readonly string[]): void {
  const seen = new Set(['set-cookie']);
  for (let i = 0; i < headers.length; i += 2) {
    const name = headers[i] as string;
    const value = headers[i + 1] as string;
    if (seen.has(name.toLowerCase())) response.appendHeader(name, value);
    else response.setHeader(name, value);
    seen.add(name.toLowerCase());
  }
}

/** undici reads the reason phrase as UTF-8; Node writes one byte per character, and refuses control characters. */
export function reasonPhrase(text: string): string {
  if (!/[^ -~]/.test(text)) return text;
  return Buffer.from(text.replace(/\p{Cc}/gu, ' ')).toString('latin1');
}
