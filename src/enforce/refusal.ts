import type { Policy } from '../config/schema.ts';
import { FIXES } from '../identity/deployment-hints.ts';
import { type Decision, REASONS } from '../model.ts';

/** What the gate answers in the origin's place. It holds no text of the visitor's. */
export interface Refusal {
  readonly status: 403 | 429 | 503;
  readonly text: string;
  /** In seconds. */
  readonly retryAfter: number | undefined;
}

const RETRY_DEFERRED_AFTER = 60;
/** Baidu documents 503 as "slow down", and neither it nor Sogou says anything of 429. */
const SLOWED_BY_503 = new Set(['baiduspider', 'sogou']);

function whyNotVerified({ claim, reason }: Decision): string {
  const fix = FIXES[reason];
  return `This request says that it is the crawler "${claim}", but ${REASONS[reason].text} (${reason}).\n${fix ? `${fix}\n` : ''}`;
}

const SELF_TEST =
  "If you are testing with a crawler's User-Agent, as with curl -A Baiduspider, this refusal is expected: " +
  'your address is not that of the crawler. The real crawler is recognised by its address.\n';

/** CloudFront keeps a 503 for ten seconds despite `no-store`, and serves it to people. It keeps no 429. */
function unlessCached(status: 429 | 503, { trustedProxies }: Policy): 429 | 503 {
  return trustedProxies.includes('cloudfront') ? 429 : status;
}

/** For `deny`, `tarpit` and `defer`. */
export function refusalOf(decision: Decision, policy: Policy): Refusal {
  const { action, identity, reason, rule } = decision;
  const unproved = identity === 'spoofed' || REASONS[reason].transient;
  const why = unproved ? whyNotVerified(decision) : `This site's policy does not let this request in (rule ${rule}).\n`;
  if (action === 'defer')
    return {
      status: unlessCached(503, policy),
      text: `Please try again later. ${why}`,
      retryAfter: RETRY_DEFERRED_AFTER,
    };
  return { status: 403, text: `Forbidden. ${why}${identity === 'spoofed' ? SELF_TEST : ''}`, retryAfter: undefined };
}

/** For a paced request that got no turn. */
export function tooEarly({ pace, claim = '' }: Decision, policy: Policy, retryAfter: number): Refusal {
  const status = unlessCached(pace?.status ?? (SLOWED_BY_503.has(claim) ? 503 : 429), policy);
  return { status, text: `Too many requests. Please try again in ${retryAfter} s.\n`, retryAfter };
}
