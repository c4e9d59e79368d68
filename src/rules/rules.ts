import type { Policy } from '../config/schema.ts';
import { mentions } from '../config/traits.ts';
import { hasFailed, type Pace, type Ruling } from '../model.ts';
import { REASONS } from '../reasons.ts';
import { ACTIONS, isRefusal } from './actions.ts';
import { isAsset } from './assets.ts';
import { allowance, type CompiledRule, compileRule, refusal } from './compiled-rule.ts';
import { AMBIGUOUS, describeMiss, NO, type Truth, testAll, UNPROVED, YES } from './conditions.ts';
import { type Facts, Subject } from './match-context.ts';
import { DerivedPaces } from './paces.ts';
import { RuleIndex } from './rule-index.ts';

export type { Facts };

export interface RuleStep {
  readonly rule: string;
  readonly outcome: 'matched' | 'passed-over' | 'provisional';
  readonly why: string;
}

const ANONYMOUS = allowance('builtin:anonymous');
const ROBOTS_TXT = allowance('builtin:robots-txt');
const SPOOFED = refusal('builtin:spoofed', 'deny');
const INCONCLUSIVE = refusal('builtin:inconclusive', 'defer');
const DISALLOWED = refusal('builtin:robots', 'deny');
const VERIFIED = allowance('builtin:verified');
const UNVERIFIABLE = allowance('builtin:unverifiable');
const POLITE = 'builtin:polite';
const CRAWL_DELAY = 'builtin:crawl-delay';

const BUILT_IN_REASONS: Readonly<Record<string, string>> = {
  [ANONYMOUS.rule]: 'a visit that claims no crawler is allowed',
  [ROBOTS_TXT.rule]: 'anyone may read robots.txt',
  [SPOOFED.rule]: 'a fake crawler is denied',
  [INCONCLUSIVE.rule]: 'a claim that could not be checked is asked to come back',
  [DISALLOWED.rule]: 'robots.txt disallows this path, and robots.mode is enforce',
  [VERIFIED.rule]: 'a verified crawler is allowed',
  [UNVERIFIABLE.rule]: 'a claim that cannot be checked, through no doing of the visitor, is allowed',
  [POLITE]: 'Baiduspider and Sogou get the pace "polite"',
};

function asksForRobotsTxt({ visit }: Facts): boolean {
  return visit.target === '/robots.txt' && (visit.method === 'GET' || visit.method === 'HEAD');
}

function hasBuiltInPace({ claim, identity }: Facts): boolean {
  return claim?.polite === true && !hasFailed(identity);
}

function describeMatch(rule: CompiledRule, truth: Truth): string {
  if (truth === YES) return rule.conditions.length > 0 ? 'all its conditions hold' : 'it has no conditions';
  const doubt = truth & AMBIGUOUS ? 'one reading of the request matches' : 'the claim is not proved either way';
  return `${doubt}, which is enough for a refusal`;
}

/** What the policy's own rules made of a visit. */
interface Search {
  /** The rule that ended the search. */
  final: CompiledRule | undefined;
  /** The first allowance that rests on an unproved claim. */
  provisional: CompiledRule | undefined;
  /** The pace of the rules that only some readings of the request match, under the name of the first. */
  imposed: Ruling | undefined;
}

const NOTHING_FOUND: Readonly<Search> = { final: undefined, provisional: undefined, imposed: undefined };

/** The policy's rules, compiled, and the built-in ones after them. */
export class Rules {
  /** Finding the client's address is most of what a person would cost, and only a rule on `ip` needs it. */
  readonly readsAddress: boolean;
  readonly #rules: readonly CompiledRule[];
  readonly #index: RuleIndex;
  readonly #enforcesRobots: boolean;
  readonly #polite: Ruling;
  readonly #paces: DerivedPaces;

  constructor(policy: Policy) {
    this.readsAddress = policy.rules.some(({ when }) => mentions(when, 'ip'));
    const polite = policy.paces.get('polite') as Pace;
    this.#rules = policy.rules.map((rule) => compileRule(rule, policy.paces));
    this.#index = new RuleIndex(this.#rules);
    this.#enforcesRobots = policy.robots.mode === 'enforce';
    this.#polite = allowance(POLITE, polite);
    this.#paces = new DerivedPaces(polite);
  }

  /** With `trace`, every rule is tried in order, without the index, and each step is added to it. */
  decide(facts: Facts, trace?: RuleStep[]): Ruling {
    if (this.#rules.length === 0 && facts.identity === 'anonymous' && !trace) return ANONYMOUS;
    const search = this.#search(facts, trace);
    const ruling = this.#conclude(facts, search, trace);
    if (ruling.pace) return this.#fitPace(ruling, ruling.pace, facts, trace);
    const action = ACTIONS[ruling.action];
    if (!action.refuses || !action.lasting) return ruling;
    if (!REASONS[facts.reason].transient || search.final?.namesIdentity) return ruling;
    const verified: Facts = { ...facts, identity: 'verified' };
    if (isRefusal(this.#conclude(verified, this.#search(verified)).action)) return ruling;
    const why =
      'it defers in place of refusing: the check failed for a transient cause, and the real crawler would pass';
    trace?.push({ rule: ruling.rule, outcome: 'matched', why });
    return refusal(ruling.rule, 'defer');
  }

  /** Takes out of a pace the limits that do not apply to this visit. */
  #fitPace(ruling: Ruling, pace: Pace, facts: Facts, trace?: RuleStep[]): Ruling {
    const { rule } = ruling;
    if (facts.reason === 'proxy-unlisted') {
      trace?.push({ rule, outcome: 'matched', why: "the address is a proxy's, so only the pace's total applies" });
      return { ...ruling, pace: this.#paces.withTotalOnly(pace) };
    }
    if (facts.renders && pace.interval > 0 && !hasFailed(facts.identity) && isAsset(facts.visit)) {
      trace?.push({ rule, outcome: 'matched', why: "a rendered page's assets do not wait for the interval" });
      return { ...ruling, pace: this.#paces.withoutInterval(pace), asset: true };
    }
    return ruling;
  }

  /** The pace that a visit gets from a rule that names `pace`. */
  #paceFor({ identity }: Facts, pace: Pace | undefined): Pace | undefined {
    return pace && identity === 'anonymous' ? this.#paces.withoutClaimsTotal(pace) : pace;
  }

  #rulingOf(rule: CompiledRule, facts: Facts): Ruling {
    const ruling = hasBuiltInPace(facts) ? rule.politeRuling : rule.ruling;
    const pace = this.#paceFor(facts, ruling.pace);
    return pace === ruling.pace ? ruling : { ...ruling, pace };
  }

  #search(facts: Facts, trace?: RuleStep[]): Readonly<Search> {
    if (this.#rules.length === 0) return NOTHING_FOUND;
    const subject = new Subject(facts);
    const positions = trace ? [...this.#rules.keys()] : this.#index.candidates(subject);
    if (positions.length === 0) return NOTHING_FOUND;
    const search: Search = { final: undefined, provisional: undefined, imposed: undefined };
    for (const position of positions) {
      const rule = this.#rules[position] as CompiledRule;
      const name = rule.ruling.rule;
      const pace = this.#paceFor(facts, rule.ruling.pace);
      const truth = testAll(rule.conditions, subject);
      const obstacle = truth === NO ? undefined : this.#obstacle(rule, facts);
      if (truth === NO || obstacle) {
        trace?.push({ rule: name, outcome: 'passed-over', why: obstacle ?? describeMiss(rule.conditions, subject) });
      } else if (truth === YES || rule.refuses) {
        trace?.push({ rule: name, outcome: 'matched', why: describeMatch(rule, truth) });
        search.final = rule;
        break;
      } else if (truth === UNPROVED) {
        const why = 'the claim is not proved, so a later refusal still applies, and no upstream is given';
        trace?.push({ rule: name, outcome: 'provisional', why });
        search.provisional ??= rule;
      } else if (pace) {
        const why = 'only some readings of the request match, so it gives its pace and nothing else';
        trace?.push({ rule: name, outcome: 'provisional', why });
        const { imposed } = search;
        search.imposed = imposed
          ? allowance(imposed.rule, this.#paces.both(imposed.pace as Pace, pace))
          : allowance(name, pace);
      } else {
        const why = 'only some readings of the request match, and an allowance needs all';
        trace?.push({ rule: name, outcome: 'passed-over', why });
      }
    }
    return search;
  }

  /** Why a rule whose conditions may hold does not apply. */
  #obstacle(rule: CompiledRule, facts: Facts): string | undefined {
    if (rule.namesIp) return undefined;
    if (rule.refuses) return asksForRobotsTxt(facts) ? 'only a rule that names ip refuses /robots.txt' : undefined;
    if (!rule.namesIdentity && hasFailed(facts.identity)) {
      return `the visit is ${facts.identity}, and only a rule that names identity or ip lets that through`;
    }
    if (!rule.namesRobots && this.#violatesRobots(facts)) {
      return 'robots.txt disallows this path, and only a rule that names robots or ip lifts that';
    }
    return undefined;
  }

  #violatesRobots(facts: Facts): boolean {
    return this.#enforcesRobots && facts.robots === 'disallowed' && !asksForRobotsTxt(facts);
  }

  #conclude(facts: Facts, { final, provisional, imposed }: Search, trace?: RuleStep[]): Ruling {
    let ruling = final ? this.#rulingOf(final, facts) : this.#builtIn(facts);
    if (!final && trace && (!provisional || isRefusal(ruling.action))) {
      trace.push({ rule: ruling.rule, outcome: 'matched', why: BUILT_IN_REASONS[ruling.rule] as string });
    }
    if (isRefusal(ruling.action)) return ruling;
    if (provisional) {
      ruling = allowance(provisional.ruling.rule, this.#rulingOf(provisional, facts).pace);
      trace?.push({ rule: ruling.rule, outcome: 'matched', why: 'no later rule refuses the visit' });
    }
    if (asksForRobotsTxt(facts)) return allowance(ruling.rule);
    if (imposed) {
      ruling = allowance(imposed.rule, this.#paces.both(imposed.pace as Pace, ruling.pace), ruling.upstream);
      trace?.push({ rule: ruling.rule, outcome: 'matched', why: 'the visit is let through, so its pace applies' });
    }
    const decider = provisional ?? final;
    if (!this.#enforcesRobots || !facts.crawlDelay || decider?.unpaced) return ruling;
    const pace = this.#paces.withCrawlDelay(ruling.pace, facts.crawlDelay);
    if (pace === ruling.pace) return ruling;
    const rule = decider || imposed ? ruling.rule : CRAWL_DELAY;
    trace?.push({ rule, outcome: 'matched', why: 'the Crawl-delay of robots.txt is kept as a pace' });
    return allowance(rule, pace, ruling.upstream);
  }

  #builtIn(facts: Facts): Ruling {
    const { identity } = facts;
    if (identity === 'anonymous') return ANONYMOUS;
    if (asksForRobotsTxt(facts)) return ROBOTS_TXT;
    if (identity === 'spoofed') return SPOOFED;
    if (identity === 'inconclusive') return INCONCLUSIVE;
    if (this.#violatesRobots(facts)) return DISALLOWED;
    if (hasBuiltInPace(facts)) return this.#polite;
    return identity === 'verified' ? VERIFIED : UNVERIFIABLE;
  }
}
