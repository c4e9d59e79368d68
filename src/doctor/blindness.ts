import type { Policy } from '../config/schema.ts';
import { FIXES, REASONS, type Reason } from '../reasons.ts';
import { askRunningGate } from '../server/health-check.ts';
import { BLIND_HEADER } from '../server/status.ts';
import { type CheckResult, error, ok, skipped } from './finding.ts';

/** Only live traffic shows a proxy that the policy does not list, so the running gate is asked. */
export async function checkBlindness(policy: Policy): Promise<CheckResult> {
  const headers = await askRunningGate(policy).catch(() => undefined);
  const answer = String(headers?.[BLIND_HEADER]);
  if (answer === 'no')
    return ok('gate-sees', "The running gate has no sign that a proxy hides the visitors' addresses.");
  if (!Object.hasOwn(FIXES, answer)) {
    return skipped(
      'gate-not-running',
      `No gate answers at ${(policy.admin.listen ?? policy.listen).text}, so it is not known whether a proxy hides the visitors' addresses.`,
      'Start the gate, let it see some visits, and run doctor on its machine with the same policy and flags.',
    );
  }
  const cause = answer as Reason;
  return error(
    'gate-blind',
    `The running gate is blind: in most visits, ${REASONS[cause].text}. Crawlers and fakes alike pass as unverifiable.`,
    FIXES[cause] as string,
  );
}
