import { isIP } from 'node:net';
import type { Dispatcher } from 'undici';
import type { Upstream } from '../model.ts';
import { hostName, withoutWww } from '../net/hosts.ts';
import { isLoopbackHost } from '../net/ranges.ts';

/** What a server gave to tell its copy from the next one. */
export interface Validators {
  readonly etag?: string | undefined;
  readonly lastModified?: string | undefined;
}

export interface Download {
  /** Any status; 304 if the copy that `validators` describe is current. */
  readonly status: number;
  /** Empty unless the status is 2xx. */
  readonly body: Buffer;
  readonly validators: Validators;
}

export interface DownloadOptions {
  readonly maxBytes: number;
  /** Keep the first `maxBytes` of a longer body, where the default is to fail. */
  readonly truncate?: boolean;
  /** In milliseconds, for all of it: connecting, redirects and the body. */
  readonly timeout: number;
  readonly maxRedirects: number;
  readonly accept?: string;
  readonly validators?: Validators | undefined;
  readonly signal?: AbortSignal | undefined;
}

type Response = Dispatcher.ResponseData;

/** How to reach a URL, and which redirects are safe to follow from it. */
interface Route {
  send(url: URL, headers: Record<string, string>, signal: AbortSignal): Promise<Response>;
  mayFollow(url: URL): boolean;
}

const REDIRECTS = new Set([301, 302, 303, 307, 308]);

function headerOf({ headers }: Response, name: string): string | undefined {
  const value = headers[name];
  return Array.isArray(value) ? value[0] : value;
}

function requestHeaders({ accept = '*/*', validators }: DownloadOptions): Record<string, string> {
  return {
    accept,
    'accept-encoding': 'identity',
    'user-agent': 'Mozilla/5.0 (compatible; spidergate)',
    ...(validators?.etag && { 'if-none-match': validators.etag }),
    ...(validators?.lastModified && { 'if-modified-since': validators.lastModified }),
  };
}

async function readBody({ body }: Response, { maxBytes, truncate }: DownloadOptions): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of body as AsyncIterable<Buffer>) {
    chunks.push(chunk);
    size += chunk.length;
    if (size <= maxBytes) continue;
    if (truncate) break;
    throw new Error(`the response is longer than ${maxBytes} bytes`);
  }
  return Buffer.concat(chunks, Math.min(size, maxBytes));
}

async function follow(route: Route, start: URL, options: DownloadOptions, signal: AbortSignal): Promise<Download> {
  for (let url = start, redirects = 0; ; redirects++) {
    const response = await route.send(url, requestHeaders(options), signal);
    const status = response.statusCode;
    const validators = { etag: headerOf(response, 'etag'), lastModified: headerOf(response, 'last-modified') };
    if (status < 300) return { status, body: await readBody(response, options), validators };

    // Destroying a body that was not read reports an abort, which is what is meant here.
    response.body.on('error', () => {}).destroy();
    const location = REDIRECTS.has(status) ? headerOf(response, 'location') : undefined;
    if (location === undefined) return { status, body: Buffer.alloc(0), validators };
    if (redirects >= options.maxRedirects) throw new Error(`more than ${options.maxRedirects} redirects`);
    const next = URL.parse(location, url.href);
    if (!next || !route.mayFollow(next)) throw new Error(`a redirect to ${next?.origin ?? 'no URL'} is not followed`);
    url = next;
  }
}

/** undici does not heed a signal while it connects, so the deadline is a race. */
async function run(dispatcher: Dispatcher, route: Route, url: URL, options: DownloadOptions): Promise<Download> {
  const stop = new AbortController();
  const stopped = new Promise<never>((_, reject) => {
    stop.signal.addEventListener('abort', () => reject(stop.signal.reason));
  });
  const cancel = (): void => stop.abort(new Error('cancelled'));
  const timer = setTimeout(
    () => stop.abort(new Error(`no whole response within ${options.timeout} ms`)),
    options.timeout,
  );
  timer.unref();
  options.signal?.addEventListener('abort', cancel);
  if (options.signal?.aborted) cancel();
  try {
    return await Promise.race([stopped, follow(route, url, options, stop.signal)]);
  } finally {
    clearTimeout(timer);
    options.signal?.removeEventListener('abort', cancel);
    void dispatcher.destroy();
  }
}

/** One GET of a vendor's URL, by way of HTTPS_PROXY unless NO_PROXY names the host or it is on loopback. */
export async function download(address: string, options: DownloadOptions): Promise<Download> {
  const { Agent, EnvHttpProxyAgent } = await import('undici');
  const start = new URL(address);
  const local = isLoopbackHost(start.hostname);
  const dispatcher = local ? new Agent() : new EnvHttpProxyAgent();
  const route: Route = {
    send: ({ origin, pathname, search }, headers, signal) =>
      dispatcher.request({ origin, path: pathname + search, method: 'GET', headers, signal }),
    // Proof never leaves TLS, and nobody outside may point the gate at this machine.
    mayFollow: ({ protocol, hostname }) =>
      isLoopbackHost(hostname) ? local && /^https?:$/.test(protocol) : protocol === 'https:',
  };
  return run(dispatcher, route, start, options);
}

/**
 * One GET straight to an origin, for the site `host` ('' for its own name). Redirects must stay on that site, with or
 * without "www.". Each request says which scheme and host it stands for, as the gate would on a crawler's behalf.
 */
export async function downloadFromOrigin(
  upstream: Upstream,
  host: string,
  path: string,
  options: DownloadOptions,
): Promise<Download> {
  const { Client } = await import('undici');
  const origin = new URL(upstream.origin);
  const client = new Client(origin, upstream.socketPath ? { socketPath: upstream.socketPath } : {});
  const site = host || origin.host;
  // Left alone, undici would check the certificate against the Host header.
  const tlsName = { servername: isIP(origin.hostname.replace(/^\[|\]$/g, '')) ? '' : origin.hostname };
  const route: Route = {
    send: (url, headers, signal) => {
      const host = url.hostname === origin.hostname || hostName(url.host) === hostName(site) ? site : url.host;
      const forwarded = { host, 'x-forwarded-host': host, 'x-forwarded-proto': url.protocol.slice(0, -1) };
      const path = url.pathname + url.search;
      return client.request({ path, method: 'GET', headers: { ...headers, ...forwarded }, signal, ...tlsName });
    },
    mayFollow: ({ hostname, protocol }) =>
      /^https?:$/.test(protocol) && (hostname === origin.hostname || withoutWww(hostname) === withoutWww(site)),
  };
  // Crawlers come over https. A site that has none either ignores that, or redirects to http.
  return run(client, route, new URL(path, `https://${origin.host}`), options);
}
