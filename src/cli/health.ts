import { once } from 'node:events';
import { type IncomingMessage, request as plainRequest } from 'node:http';
import { request as secureRequest } from 'node:https';
import { PolicyError } from '../config/problems.ts';
import type { Policy } from '../config/schema.ts';
import type { Listen } from '../config/values.ts';
import { messageOf } from '../text.ts';
import { type PolicyFlags, policyOf, printJson } from './common.ts';

const PATIENCE = 5000;
const LOOPBACK_OF: Readonly<Record<string, string>> = { '0.0.0.0': '127.0.0.1', '::': '::1' };

function targetOf(listen: Listen): { socketPath: string } | { host: string; port: number } {
  if ('path' in listen) return { socketPath: listen.path };
  const { host = '0.0.0.0', port } = listen;
  return { host: LOOPBACK_OF[host] ?? host, port };
}

/** With no admin listener it sends an expectation, which the gate itself answers with 417: the site is not troubled. */
async function probe({ admin, listen, tls }: Policy): Promise<void> {
  const common = { ...targetOf(admin.listen ?? listen), agent: false, signal: AbortSignal.timeout(PATIENCE) };
  const request = admin.listen
    ? plainRequest({ ...common, path: '/healthz' })
    : // The certificate names the site, not loopback.
      (tls ? secureRequest : plainRequest)({ ...common, headers: { Expect: 'health' }, rejectUnauthorized: false });
  const [response] = (await once(request.end(), 'response')) as [IncomingMessage];
  response.resume();
  if (response.statusCode !== (admin.listen ? 200 : 417)) throw new Error(`the answer was ${response.statusCode}`);
}

async function examine(flags: PolicyFlags): Promise<{ healthy: boolean; message: string }> {
  try {
    await probe(policyOf(flags));
    return { healthy: true, message: 'The gate answers.' };
  } catch (error) {
    if (!(error instanceof PolicyError)) {
      return { healthy: false, message: `The gate does not answer: ${messageOf(error)}` };
    }
    // A running gate keeps its old policy. To fail here would have it restarted, into one that cannot load.
    return { healthy: true, message: `The gate was not asked, since its policy does not load now:\n${error.message}` };
  }
}

export async function run(_args: string[], flags: PolicyFlags): Promise<number> {
  const result = await examine(flags);
  if (flags.json) printJson(result);
  else console.log(result.message);
  return result.healthy ? 0 : 1;
}
