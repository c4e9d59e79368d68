import type { Verdict } from '../../model.ts';

const ANONYMOUS: Verdict = Object.freeze({
  identity: 'anonymous',
  reason: 'no-claim',
  crawler: undefined,
  claim: undefined,
});

/** The part of a decision that an app gets to see. */
export function verdictOf({ identity, reason, crawler, claim }: Verdict): Verdict {
  return identity === 'anonymous' ? ANONYMOUS : Object.freeze({ identity, reason, crawler, claim });
}
