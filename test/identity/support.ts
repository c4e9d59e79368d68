import { onTestFinished } from 'vitest';
import { loadPolicy } from '../../src/config/load.ts';
import { Gate } from '../../src/gate.ts';
import { offline, recordingLog, startDns } from '../support/site.ts';

/** A gate with no listener, whose visits may come from any peer. */
export async function setUp(policy = {}, givenDns) {
  const dns = givenDns ?? (await startDns());
  const log = recordingLog();
  const gate = new Gate(loadPolicy(offline(dns, policy)), log);
  onTestFinished(() => gate.close());
  const decide = (userAgent, peer, headers = {}) => {
    const visit = {
      peer,
      userAgent,
      method: 'GET',
      target: '/',
      host: 'site.example',
      secure: false,
      header: (name) => headers[name],
    };
    const client = gate.compiled.clients.resolve(visit);
    gate.blindness.note(visit, client);
    return gate.compiled.decide(visit, client);
  };
  const verdict = async (...args) => {
    const { identity, reason } = await decide(...args);
    return `${identity} ${reason}`;
  };
  const errors = () => log.lines.filter(({ level }) => level === 'error').map(({ msg }) => msg);
  return {
    dns,
    gate,
    log,
    decide,
    verdict,
    errors,
    reload: (next, server = dns) => gate.reload(loadPolicy(offline(server, next))),
  };
}
