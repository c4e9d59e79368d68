import type { Policy } from '../config/schema.ts';
import type { Decision, OwnResponse } from '../model.ts';
import { textResponse } from '../own-response.ts';
import { FIXES, REASONS } from '../reasons.ts';

/** The responses that refuse a visit. None holds any text of the visitor's. */

/** In seconds. */
const RETRY_DEFERRED_AFTER = 60;

const SELF_TEST =
  "If you are testing with a crawler's User-Agent, as with curl -A Baiduspider, this refusal is expected: " +
  'your address is not that of the crawler. The real crawler is recognised by its address.\n';

function why({ claim, identity, reason, rule }: Decision): string {
  const { text, transient } = REASONS[reason];
  if (identity !== 'spoofed' && !transient) return `This site's policy does not let this request in (rule ${rule}).\n`;
  const fix = FIXES[reason];
  return `This request says that it is the crawler "${claim}", but ${text} (${reason}).\n${fix ? `${fix}\n` : ''}`;
}

/** CloudFront keeps a 503 for ten seconds despite `no-store`, and serves it to people. It keeps no 429. */
function comeBack(status: 429 | 503, text: string, seconds: number, { trustedProxies }: Policy): OwnResponse {
  return textResponse(trustedProxies.includes('cloudfront') ? 429 : status, text, { 'Retry-After': String(seconds) });
}

export function forbidden(decision: Decision): OwnResponse {
  return textResponse(403, `Forbidden. ${why(decision)}${decision.identity === 'spoofed' ? SELF_TEST : ''}`);
}

export function deferred(decision: Decision, policy: Policy): OwnResponse {
  return comeBack(503, `Please try again later. ${why(decision)}`, RETRY_DEFERRED_AFTER, policy);
}

/** For a paced request that got no turn. */
export function tooEarly({ pace, claim = '' }: Decision, policy: Policy, seconds: number): OwnResponse {
  const status = pace?.status ?? policy.crawlers.get(claim)?.slowDownStatus ?? 429;
  return comeBack(status, `Too many requests. Please try again in ${seconds} s.\n`, seconds, policy);
}
