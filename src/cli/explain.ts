import { fromBytes } from '../bytes.ts';
import { type Account, accountOf } from '../explain/explanation.ts';
import { policyOf, printJson } from './common.ts';
import { type ExplainFlags, visitAsked } from './explain/flags.ts';
import { rowsOf } from './explain/rows.ts';
import { formatRows } from './rows.ts';

function asJson(account: Account): object {
  const { visit, client, decision, robots, letIn } = account;
  return {
    identity: decision.identity,
    // As in the logs, this is who the visit says it is. Only `identity` tells whether that is so.
    crawler: decision.claim ?? null,
    claim: decision.claim ?? null,
    reason: decision.reason,
    rule: decision.rule,
    action: decision.action,
    letIn,
    status: letIn ? null : account.misdirected ? 421 : account.refusal?.status,
    mode: account.observing ? 'observe' : 'enforce',
    pace: decision.pace ?? null,
    upstream: account.upstream?.text ?? null,
    request: {
      method: visit.method,
      host: fromBytes(visit.host),
      url: fromBytes(visit.target),
      userAgent: fromBytes(visit.userAgent),
    },
    client: { address: client.address?.text ?? null, trustedPeer: client.trustedPeer, why: fromBytes(account.trust) },
    dns: account.lookup ?? null,
    lists: account.lists,
    robots: typeof robots === 'string' ? { answer: null, why: robots } : robots,
    rules: account.rules,
  };
}

export async function run(_args: string[], flags: ExplainFlags): Promise<number> {
  const policy = policyOf(flags);
  const account = await accountOf(policy, visitAsked(flags, policy), flags.peer !== undefined);
  if (flags.json) printJson(asJson(account));
  else console.log(formatRows(rowsOf(account)));
  return account.letIn ? 0 : 1;
}
