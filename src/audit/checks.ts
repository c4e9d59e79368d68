import type { Gate, Trace } from '../gate.ts';
import type { Claim } from '../identity/claims.ts';
import { NETWORK_SHARE } from '../identity/dns/lookup-budget.ts';
import type { Identification } from '../identity/identifier.ts';
import { isProof, type Reason, type Visit } from '../model.ts';
import { type Address, type AddressKey, keyOf, networkOf, parseAddress } from '../net/address.ts';
import type { Client } from '../net/client.ts';
import { copied } from '../text.ts';

/** Pairs of a claim and an address that are remembered. */
export const MAX_CHECKS = 200_000;
/** More than this is a flood to a home router or a public resolver. */
const AT_ONCE = 128;
const AT_ONCE_PER_NETWORK = 32;

interface Claimants {
  readonly claim: Claim;
  /** A request that makes the claim. */
  readonly visit: Visit;
  /** Null until the address is checked. */
  readonly identifications: Map<AddressKey, Identification | null>;
  /** Failures of one kind share an object, since there may be very many. */
  readonly failures: Map<Reason, Identification>;
}

type Question = readonly [address: string, claimants: Claimants];

function claimantsOf(claim: Claim, userAgent: string): Claimants {
  const visit = {
    peer: undefined,
    method: 'GET',
    target: '/',
    host: '',
    userAgent,
    secure: false,
    header: () => undefined,
  };
  return { claim, visit, identifications: new Map(), failures: new Map() };
}

/** Deals sorted questions into lanes that may run side by side. One address stays whole, so that DNS is asked once. */
function* lanesOf(questions: Question[], perNetwork: number): Generator<Question[][]> {
  let network = '';
  let lanes: Question[][][] = [];
  let together: Question[] = [];
  let addresses = 0;
  for (const question of questions) {
    if (question[0] !== together[0]?.[0]) {
      const next = networkOf(parseAddress(question[0]) as Address);
      if (next !== network) {
        yield* lanes;
        [network, lanes, addresses] = [next, [], 0];
      }
      together = [];
      const lane = addresses++ % perNetwork;
      lanes[lane] ??= [];
      lanes[lane].push(together);
    }
    together.push(question);
  }
  yield* lanes;
}

/** Has the gate check each claim of each address once, many at a time, and keeps what it found. */
export class Checks {
  /** Whether there were more than can be remembered. */
  overflowed = false;
  addressesChecked = 0;
  readonly #gate: Gate;
  readonly #limit: number;
  readonly #claimants = new Map<Claim, Claimants>();
  #questions: Question[] = [];
  #size = 0;

  constructor(gate: Gate, limit = MAX_CHECKS) {
    this.#gate = gate;
    this.#limit = limit;
  }

  get isFull(): boolean {
    return this.#size >= this.#limit;
  }

  /** Notes a claim for the next `run`. A hidden address needs no check. */
  want(claim: Claim, visit: Visit, client: Client): void {
    const { address } = client;
    let claimants = this.#claimants.get(claim);
    if (!claimants) {
      claimants = claimantsOf(claim, copied(visit.userAgent));
      this.#claimants.set(claim, claimants);
    }
    if (!address || claimants.identifications.has(keyOf(address)) || client.hidden) return;
    const text = copied(address.text);
    claimants.identifications.set(keyOf({ text, value: address.value }), null);
    this.#questions.push([text, claimants]);
    this.#size++;
  }

  isNoted(claim: Claim, ipv4: number): boolean {
    return this.#claimants.get(claim)?.identifications.has(ipv4) ?? false;
  }

  find(claim: Claim, { address }: Client): Identification | undefined {
    return (address && this.#claimants.get(claim)?.identifications.get(keyOf(address))) ?? undefined;
  }

  /** Makes room by forgetting everything. */
  clear(): void {
    this.overflowed = true;
    this.#claimants.clear();
    this.#questions = [];
    this.#size = 0;
  }

  async run(onProgress: (done: number, total: number) => void): Promise<void> {
    const questions = this.#questions.splice(0).sort(([a], [b]) => (a < b ? -1 : a > b ? 1 : 0));
    if (questions.length === 0) return;
    let done = 0;
    onProgress(done, questions.length);
    await this.#fetchLists();
    const { maxInFlight } = this.#gate.policy.dns;
    const lanes = lanesOf(questions, Math.min(AT_ONCE_PER_NETWORK, Math.ceil(maxInFlight * NETWORK_SHARE)));
    const work = async (): Promise<void> => {
      for (const lane of lanes) {
        for (const together of lane) {
          await Promise.all(together.map((question) => this.#ask(question)));
          this.addressesChecked++;
          done += together.length;
          onProgress(done, questions.length);
        }
      }
    };
    await Promise.all(Array.from({ length: Math.min(AT_ONCE, maxInFlight) }, work));
  }

  /** A live request waits only a moment for a list. An audit can afford to, and its result must not hang on that race. */
  async #fetchLists(): Promise<void> {
    const operators = new Set([...this.#claimants.keys()].map(({ crawler }) => crawler.operator));
    const pools = [...this.#gate.policy.crawlers.values()].filter(({ operator }) => operators.has(operator));
    const sources = pools.flatMap(({ feeds }) => feeds);
    const feeds = [...new Set(sources)].map((source) => this.#gate.feeds.get(source));
    await Promise.all(feeds.map((feed) => (feed.fresh ? undefined : feed.refresh())));
  }

  async #ask([text, { visit, identifications, failures }]: Question): Promise<void> {
    const address = parseAddress(text) as Address;
    const trace: Trace = { rules: [] };
    await this.#gate.decide(visit, { address, trustedPeer: false, hidden: undefined }, trace);
    const identification = trace.identification as Identification;
    const { reason } = identification;
    if (!isProof(reason) && !failures.has(reason)) failures.set(reason, identification);
    identifications.set(keyOf(address), failures.get(reason) ?? identification);
  }
}
