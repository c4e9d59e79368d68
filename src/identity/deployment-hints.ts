import { type Logger, REASONS, type Reason } from '../model.ts';

/**
 * What the operator must change when the client's address is hidden. The log, the response and doctor all say it.
 * None proposes an address to trust, because a visitor can cause each of them.
 */
export const FIXES: Partial<Record<Reason, string>> = {
  'address-private':
    'If a proxy stands in front of the gate, list it in trustedProxies and have it send the header named in clientIpHeader (and proxySecret, if that is set).',
  'address-unusable':
    "Have the proxy in front put the client's address in the header named in clientIpHeader. On a Unix socket, list `unix` in trustedProxies.",
  'address-cdn':
    "List the CDN in trustedProxies (cloudflare, fastly or cloudfront), and check clientIpHeader. With Fastly's shielding, set Fastly-Client-IP in VCL and read that header.",
  'address-worker': 'If the Worker is your own, list its zone in cloudflareZones.',
  'local-request':
    'If a proxy on this machine passed it on, have that proxy send X-Forwarded-For, and list `loopback` in trustedProxies.',
  'proxy-unlisted':
    'If a proxy or CDN stands in front of the gate, list it in trustedProxies, and check clientIpHeader and proxySecret. Take its addresses from its own documentation, not from this log.',
  'address-disputed':
    "Have the proxy in front set both X-Forwarded-For and X-Real-IP to the client's address, or remove the one that it does not set. clientIpHeader must name a header that it sets.",
};

/** Names the fix in the log, if a claim got this reason for a mistake of deployment. `log` should be throttled. */
export function hintAtFix(log: Logger, crawler: string, reason: Reason): void {
  const fix = FIXES[reason];
  // A blind gate says so itself, with the cause.
  if (!fix || reason === 'proxy-unlisted') return;
  const message = `a crawler cannot be checked: ${REASONS[reason].text}. ${fix}`;
  log[reason === 'local-request' ? 'warn' : 'error']({ crawler, reason }, message);
}
