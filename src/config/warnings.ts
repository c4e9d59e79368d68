import { existsSync } from 'node:fs';
import { forwardAuthWarnings } from './forward-auth-warnings.ts';
import type { Policy } from './schema.ts';
import { mentions, serverNamesOf } from './traits.ts';

/** What is allowed, but probably not what its author meant. */
export function policyWarnings(policy: Policy): string[] {
  const { clientIpHeader, trustedProxies, proxySecret, forwardAuth } = policy;
  const warnings = [...forwardAuthWarnings(policy)];
  if (trustedProxies.length === 0 && !forwardAuth && (proxySecret || clientIpHeader !== 'x-forwarded-for')) {
    warnings.push('trustedProxies is empty, so clientIpHeader and proxySecret are never read: name your proxy there');
  }
  if (clientIpHeader === 'fastly-client-ip') {
    warnings.push(
      'Fastly passes on a Fastly-Client-IP that a client sends: overwrite it in VCL, or use x-forwarded-for',
    );
  }
  if (policy.robots.mode === 'off' && policy.rules.some(({ when }) => mentions(when, 'robots'))) {
    warnings.push('a rule tests `robots`, but robots.mode is off, so that condition never holds');
  }
  const hasOwnAgent = [...policy.crawlers.values()].some(({ signatureAgents }) =>
    signatureAgents.some((agent) => policy.ownSources.has(agent)),
  );
  if (hasOwnAgent && serverNamesOf(policy).size === 0) {
    warnings.push(
      "a signature counts only for the site's own names, and the policy has none: list them in serverNames",
    );
  }
  // Only a warning, since a policy is often checked on another machine than the one that runs it.
  const files = [policy.tls?.cert, policy.tls?.key, policy.robots.file, ...policy.ownSources];
  for (const file of files)
    if (file && !/^https?:/.test(file) && !existsSync(file)) warnings.push(`there is no file ${file}`);
  return warnings;
}
