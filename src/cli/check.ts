import { stringify } from 'yaml';
import { printablePolicy } from '../config/print.ts';
import { PolicyError } from '../config/problems.ts';
import type { Policy } from '../config/schema.ts';
import { policyWarnings } from '../config/warnings.ts';
import { type PolicyFlags, policyFileOf, policyOf, printJson } from './common.ts';

export async function run(_args: string[], flags: PolicyFlags & { print?: boolean }): Promise<number> {
  const file = policyFileOf(flags);
  let policy: Policy;
  try {
    policy = policyOf(flags, file);
  } catch (error) {
    if (!(error instanceof PolicyError)) throw error;
    if (flags.json) printJson({ valid: false, file, errors: error.problems, warnings: [] });
    else console.error(error.message);
    return 1;
  }
  const warnings = policyWarnings(policy);
  if (flags.json) {
    printJson({ valid: true, file, errors: [], warnings, policy: flags.print ? printablePolicy(policy) : undefined });
    return 0;
  }
  for (const warning of warnings) console.error(`warning: ${warning}`);
  if (flags.print) {
    process.stdout.write(stringify(printablePolicy(policy), { aliasDuplicateObjects: false, lineWidth: 0 }));
  } else {
    const subject = file ?? 'There is no spidergate.yaml here. The built-in policy';
    const rules = `${policy.rules.length} ${policy.rules.length === 1 ? 'rule' : 'rules'}`;
    console.log(`${subject} is valid: ${rules}, ${policy.crawlers.size} crawlers, mode ${policy.mode}.`);
  }
  return 0;
}
