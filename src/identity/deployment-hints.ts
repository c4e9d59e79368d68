import type { Crawler } from '../config/crawler-schema.ts';
import { throttled } from '../log.ts';
import { type Logger, REASONS, type Reason, type Visit } from '../model.ts';
import type { Address } from '../net/address.ts';
import type { Client } from '../net/client.ts';
import { ADDRESS_HEADERS, addressesIn } from '../net/forwarded.ts';

/** What the operator must change when the client's address is hidden. Both the log and the response say it. */
export const FIXES: Partial<Record<Reason, string>> = {
  'address-private':
    'If a proxy stands in front of the gate, list it in trustedProxies and have it send the header named in clientIpHeader (and proxySecret, if that is set).',
  'address-unusable':
    "Have the proxy in front put the client's address in the header named in clientIpHeader. On a Unix socket, list `unix` in trustedProxies.",
  'address-cdn': 'List the CDN in trustedProxies (cloudflare, fastly or cloudfront), and check clientIpHeader.',
  'local-request':
    'If a proxy on this machine passed it on, have that proxy send X-Forwarded-For, and list `loopback` in trustedProxies.',
};

/** One impostor who forges a header is no news. */
const REPEATS_BEFORE_ERROR = 3;
const QUIET_FOR = 60_000;

/** Notices the mistakes of deployment that shut out real crawlers, and names the fix in the log. */
export class DeploymentHints {
  readonly #log: Logger;
  #suspects = 0;
  #quietUntil = 0;

  constructor(log: Logger) {
    this.#log = throttled(log);
  }

  /** Takes a claim that failed. */
  note(
    visit: Visit,
    client: Client,
    crawler: Crawler,
    reason: Reason,
    judge: { recognises(crawler: Crawler, address: Address): boolean },
  ): void {
    const fix = FIXES[reason];
    if (fix) {
      const fields = { peer: visit.peer, crawler: crawler.id, reason };
      this.#log[reason === 'local-request' ? 'warn' : 'error'](
        fields,
        `a crawler cannot be checked: ${REASONS[reason].text}. ${fix}`,
      );
      return;
    }
    if (Date.now() < this.#quietUntil) return;
    const header = ADDRESS_HEADERS.find((name) => {
      const value = visit.header(name);
      if (value === undefined || value === client.address?.text) return false;
      return addressesIn(name, value).some(
        (named) => named.value !== client.address?.value && judge.recognises(crawler, named),
      );
    });
    if (!header || ++this.#suspects < REPEATS_BEFORE_ERROR) return;
    this.#suspects = 0;
    this.#quietUntil = Date.now() + QUIET_FOR;
    this.#log.error(
      { address: client.address?.text, header, crawler: crawler.id },
      "claims keep failing while a header that is not read names the crawler's own network. If this address is your proxy or CDN, real crawlers are being refused: list it in trustedProxies and check clientIpHeader. If it is not, do nothing",
    );
  }
}
