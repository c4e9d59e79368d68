import { CDN_NAMES, type Policy } from '../../config/schema.ts';
import type { Gate } from '../../gate.ts';
import { Dns } from '../../identity/dns.ts';
import { shownSource } from '../../identity/sources.ts';
import { type Address, parseAddress } from '../../net/address.ts';
import { CDNS } from '../../net/cdns.ts';
import { BROKEN_RESOLVER, feedProblem, fetchFeeds, RESOLVER_FIX } from '../evidence.ts';
import { counted } from '../terminal.ts';
import { isMajor, searchEngines } from './engines.ts';
import { error, type Finding, groupedBy, listed, ok, skipped, warning } from './finding.ts';

const FEED_PATIENCE = 5000;

/** How far one resolver gets with the canaries. */
async function stepsDone(settings: Policy['dns'], servers: string[]): Promise<'none' | 'reverse' | 'both'> {
  const dns = new Dns({ ...settings, servers });
  const deadline = Date.now() + settings.timeout;
  const lookups = settings.canaries.map((text) => dns.lookUp(parseAddress(text) as Address, () => true, deadline));
  const names = (await Promise.all(lookups)).flatMap((lookup) => lookup.names);
  dns.close();
  return names.length === 0 ? 'none' : names.every(({ forward }) => forward === 'failed') ? 'reverse' : 'both';
}

export async function checkResolver({ policy: { dns: settings }, dns }: Gate): Promise<Finding[]> {
  const { servers, canaries } = settings;
  if (canaries.length === 0) {
    const message =
      'dns.canaries is empty, so neither doctor nor the gate can tell a broken resolver from a fake crawler.';
    return [skipped('resolver-untested', message, 'List addresses that have a reverse DNS name in dns.canaries.')];
  }
  const singly = servers.length > 1 ? servers : [];
  const [working, steps, ...each] = await Promise.all([
    dns.canaries.ask(),
    ...[servers, ...singly.map((server) => [server])].map((asked) => stepsDone(settings, asked)),
  ]);
  const who = servers.length > 0 ? `The resolver at ${listed(servers)}` : "The system's resolver";
  if (!working) {
    const message = `${BROKEN_RESOLVER} ${who} was asked about ${listed(canaries)}. Fakes pass as unverifiable, and Baiduspider is never verified.`;
    return [error('resolver-broken', message, RESOLVER_FIX)];
  }
  if (steps === 'reverse') {
    const message = `${who} finds the canaries' names, but gives no answer when asked for those names' addresses.`;
    return [
      error('resolver-no-forward', message, 'Set dns.servers to a resolver that answers both, or raise dns.timeout.'),
    ];
  }
  const dead = singly.filter((_, index) => each[index] !== 'both');
  if (dead.length === 0) return [ok('resolver-works', `${who} does reverse look-ups.`)];
  const message = `Reverse look-ups work, but not at ${listed(dead)}, which slows or spoils checks.`;
  return [warning('resolver-server-broken', message, 'Take it out of dns.servers.')];
}

/** Fetches the lists of the search engines, of the trusted CDNs and of the policy's own crawlers. */
export async function checkFeeds(gate: Gate): Promise<Finding[]> {
  const { policy } = gate;
  const own = [...policy.crawlers.values()].flatMap(({ feeds }) => feeds).filter((feed) => policy.ownSources.has(feed));
  const sources = new Set([
    ...searchEngines(policy).flatMap((engine) => (isMajor(engine) ? engine.feeds : [])),
    ...CDN_NAMES.flatMap((name) => (policy.trustedProxies.includes(name) ? CDNS[name].feeds : [])),
    ...own,
  ]);
  const enabled = [...sources].filter((source) => gate.feeds.get(source).enabled);
  await fetchFeeds(gate, enabled, FEED_PATIENCE);
  const missing = enabled.filter((source) => feedProblem(gate, source));
  const findings = groupedBy(missing, (source) => feedProblem(gate, source)).map((group) =>
    warning(
      'feed-unavailable',
      `${listed(group.map(shownSource))} cannot be read: ${feedProblem(gate, group[0])}. Without its list, a crawler is checked by DNS alone, or passes unverified.`,
      'Correct the URL or path, or let the gate reach it (HTTPS_PROXY is heeded). Where vendors are out of reach, set fetchFeeds: false.',
    ),
  );
  const read = enabled.length - missing.length;
  if (read > 0) findings.unshift(ok('feeds-read', `${counted(read, 'address list')} fetched.`));
  if (!policy.fetchFeeds) findings.push(skipped('feeds-off', "fetchFeeds is off, so the vendors' lists are not read."));
  return findings;
}
