import { loadCatalogue } from '../../config/catalogue.ts';
import type { Crawler } from '../../config/crawler-schema.ts';
import type { When } from '../../config/rule-schema.ts';
import { formatDuration } from '../../config/values.ts';
import { isUnderAny } from '../../identity/domains.ts';
import type { Ruling } from '../../model.ts';
import { type Address, addressOf } from '../../net/address.ts';
import { type Range, RangeSet, rangesOf } from '../../net/ranges.ts';
import { fromBytes, toBytes } from '../../policy/bytes.ts';
import { isRefusal } from '../../policy/compiled-rule.ts';
import type { Place } from '../request.ts';
import { samplePath } from './coverage.ts';
import { CRAWLER_AGENTS, isMajor, searchEngines, USUAL_NETWORKS } from './engines.ts';
import { error, type Finding, groupedBy, listed, ok, orElse, problem, warning } from './finding.ts';
import { type Clinic, factsOf, type Site } from './sites.ts';

const EVERY_ADDRESS = rangesOf(['0.0.0.0/0', '::/0']);
const MAX_PATHS_TRIED = 100;

interface Trial {
  readonly engine: Crawler;
  readonly address: Address | undefined;
  readonly place: Place;
  readonly ruling: Ruling;
}

const everyWhen = (when: When): When[] => [when, ...(when.not ?? []).flatMap(everyWhen)];

/** The lowest address that is in both, by bisection. */
function firstIn(set: RangeSet, range: Range): Address | undefined {
  if (!set.overlaps(range)) return undefined;
  const narrowed = (value: bigint): Address['value'] => (typeof range.first === 'number' ? Number(value) : value);
  let [low, high] = [BigInt(range.first), BigInt(range.last)];
  while (low < high) {
    const middle = (low + high) / 2n;
    if (set.overlaps({ ...range, last: narrowed(middle) })) high = middle;
    else low = middle + 1n;
  }
  return addressOf(narrowed(low));
}

/** A rule's answer can change only where one of its ranges starts or ends, so these stand for all of an engine's addresses. */
function addressesOf({ gate }: Clinic, engine: Crawler, ruled: readonly Range[]): (Address | undefined)[] {
  const known = new RangeSet([...engine.networks, ...engine.ranges, ...rangesOf(USUAL_NETWORKS[engine.id] ?? [])]);
  const sets = [known, ...engine.feeds.flatMap((source) => gate.feeds.get(source).ranges ?? [])];
  const found = sets.flatMap((set) =>
    [...EVERY_ADDRESS, ...ruled].flatMap((range) => {
      const inside = firstIn(set, range);
      if (!inside) return [];
      const { last } = range;
      const [ipv4, ipv6] = EVERY_ADDRESS as [Range, Range];
      const rest = typeof last === 'number' ? { ...ipv4, first: last + 1 } : { ...ipv6, first: last + 1n };
      return [inside, firstIn(set, rest) ?? inside];
    }),
  );
  return found.length > 0 ? [...new Map(found.map((address) => [address.text, address])).values()] : [undefined];
}

function trials(clinic: Clinic, places: readonly Place[]): Trial[] {
  const ruled = clinic.policy.rules.flatMap(({ when }) => everyWhen(when)).flatMap(({ ip }) => ip ?? []);
  return searchEngines(clinic.policy).flatMap((engine) => {
    const real = CRAWLER_AGENTS.filter(({ crawler }) => crawler === engine.id).map(({ userAgent }) => userAgent);
    const userAgents = real.length > 0 ? real : [`Mozilla/5.0 (compatible; ${engine.userAgents[0]})`];
    return addressesOf(clinic, engine, ruled).flatMap((address) =>
      places.flatMap((place) =>
        userAgents.map((userAgent) => {
          const ruling = clinic.rules.decide(factsOf(clinic, place, userAgent, address, engine));
          return { engine, address, place, ruling };
        }),
      ),
    );
  });
}

/** Where a site's name is unknown, the hosts that the rules name stand in for it. */
function guessedPlaces({ policy }: Clinic, sites: readonly Site[]): Place[] {
  const unnamed = sites.find(({ named, label }) => !named && !label.startsWith('*'));
  const hosts = new Set(policy.rules.flatMap(({ when }) => everyWhen(when)).flatMap(({ host }) => host ?? []));
  return unnamed
    ? [unnamed.place, ...[...hosts].map((host) => ({ ...unnamed.place, host: host.replace('*', 'www') }))]
    : [];
}

function describeRefusal({ policy }: Clinic, group: [Trial, ...Trial[]], certain: (trial: Trial) => boolean): Finding {
  const { ruling, address, place } = group[0];
  const when = policy.rules.find(({ name }) => name === ruling.rule)?.when ?? {};
  const has = (key: keyof When): boolean => everyWhen(when).some((each) => each[key]);
  const observing = policy.mode === 'observe';
  const details = [
    has('host') && place.host && ` on ${listed(group.map((trial) => trial.place.host))}`,
    has('path') && ` at ${fromBytes(place.target)}`,
    address && has('ip') && `: its \`ip\` takes in known crawling addresses, such as ${address.text}`,
    observing && ', once mode is enforce',
  ];
  const engines = listed(group.map(({ engine }) => engine.name));
  const ids = [...new Set(group.map(({ engine }) => engine.id))];
  const spared = ids.length > 3 ? 'kind: search' : `crawler: [${ids.join(', ')}]`;
  return problem(
    !observing && group.some((trial) => isMajor(trial.engine) && certain(trial)),
    has('ip') ? 'ip-rule-covers-engine' : 'rule-refuses-engine',
    `Rule ${ruling.rule} (${ruling.action}) refuses the real ${engines}${details.filter(Boolean).join('')}.`,
    `Narrow the rule, or put this one before it: { when: { identity: verified, ${spared} }, action: allow }`,
  );
}

function* paceFindings(all: readonly Trial[]): Generator<Finding> {
  const paced = all.filter(({ engine, ruling }) => isMajor(engine) && ruling.pace);
  for (const group of groupedBy(paced, ({ ruling }) => ruling.pace?.name)) {
    const { pace } = group[0].ruling;
    if (pace?.status === 429 && group.some(({ engine }) => engine.id === 'baiduspider')) {
      const message = `Pace ${pace.name} answers Baiduspider with 429, but only 503 is known to mean "slow down" to Baidu.`;
      yield warning('pace-status', message, `Take \`status\` out of paces.${pace.name}.`);
    }
    const interval = Math.max(pace?.interval ?? 0, pace?.total?.interval ?? 0);
    if (interval >= 60_000) {
      const engines = listed(group.map(({ engine }) => engine.name));
      const message = `Pace ${pace?.name} gives ${engines} one page in ${formatDuration(interval)}. Lasting 503s and 429s take pages out of an index.`;
      yield warning('pace-too-slow', message, `Shorten the interval in paces.${pace?.name}.`);
    }
  }
}

/** A list in the policy replaces the catalogue's, where its author may have meant to add to it. */
function* lostDomains({ policy }: Clinic): Generator<Finding> {
  for (const engine of searchEngines(policy).filter(isMajor)) {
    const usual = loadCatalogue().get(engine.id)?.domains ?? [];
    const { id, name, domains, ranges, feeds, conclusive } = engine;
    const kept = usual.length === 0 || domains.some((domain) => isUnderAny(domain, usual));
    if (kept || !conclusive || feeds.length > 0 || domains.length + ranges.length === 0) continue;
    const message = `crawlers.${id}.domains leaves out ${listed(usual)}, so the real ${name} is called fake.`;
    yield error('crawler-domains-lost', message, 'List those too: a list in the policy replaces the built-in one.');
  }
}

/** Rules that keep certain visitors from some paths only. That may be meant, so it is a warning. */
function partialRefusals(clinic: Clinic, { place }: Site, reported: readonly Trial[]): Finding[] {
  const known = new Set(reported.map(({ ruling }) => ruling.rule));
  const aimed = clinic.policy.rules
    .filter(({ name, action, when }) => isRefusal(action) && when.path && !known.has(name))
    .filter(({ when }) => when.crawler || when.kind || when.ip || when.userAgent)
    .slice(0, MAX_PATHS_TRIED);
  const places = aimed.map(({ when }) => ({ ...place, target: samplePath(toBytes(when.path?.[0] as string)) }));
  const refused = trials(clinic, places).filter(
    (trial) => isRefusal(trial.ruling.action) && trial.ruling.rule === aimed[places.indexOf(trial.place)]?.name,
  );
  return groupedBy(refused, ({ ruling }) => ruling.rule).map((group) => describeRefusal(clinic, group, () => false));
}

/** Would the policy refuse a verified search engine, at any of its known addresses? */
export function checkAccess(clinic: Clinic, sites: readonly Site[]): Finding[] {
  const guessed = guessedPlaces(clinic, sites);
  const all = trials(clinic, [...new Set([...sites.map(({ place }) => place), ...guessed])]);
  const [unnamed] = guessed;
  const admitted = new Set<string>();
  const visitor = ({ engine, address }: Trial): string => `${engine.id} ${address?.text}`;
  for (const trial of all)
    if (!isRefusal(trial.ruling.action) && guessed.includes(trial.place)) admitted.add(visitor(trial));
  // A refusal that only some of the guessed names get may be none of the site's.
  const certain = (trial: Trial): boolean =>
    guessed.length === 1 || !guessed.includes(trial.place) || !admitted.has(visitor(trial));
  const refused = all.filter((trial) => isRefusal(trial.ruling.action) && (certain(trial) || trial.place !== unnamed));
  const refusals = groupedBy(refused, ({ ruling }) => ruling.rule).map((group) =>
    describeRefusal(clinic, group, certain),
  );
  return [
    ...orElse(
      [...refusals, ...partialRefusals(clinic, sites[0] as Site, refused), ...lostDomains(clinic)],
      ok('engines-admitted', 'Verified search engines are let in, and no `ip` rule shuts out their known networks.'),
    ),
    ...paceFindings(all),
  ];
}
