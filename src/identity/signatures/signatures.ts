import type { Crawler } from '../../config/crawler-schema.ts';
import type { Policy } from '../../config/schema.ts';
import { serverNamesOf } from '../../config/traits.ts';
import { throttled } from '../../log.ts';
import type { Logger, Visit } from '../../model.ts';
import { coversHost } from '../../net/hosts.ts';
import type { Remote } from '../../remote/remote.ts';
import { Sources } from '../../remote/sources.ts';
import type { StateDir } from '../../storage/state-dir.ts';
import { findKey, KEY_DIRECTORY, type KeyDirectory } from './key-directory.ts';
import { isSignedBy, type RequestSignature, readSignatures } from './message-signature.ts';

/**
 * - `unavailable`: the claimed crawler's keys cannot be had.
 * - `unchecked`: the claimed crawler did sign, but perhaps for another site or at another time.
 * - undefined: no signature, or a bad one.
 */
export type SignatureResult = { crawler: Crawler } | 'unavailable' | 'unchecked' | undefined;

/** The draft's limit, in seconds. Whoever sees a signature can repeat it for as long as it lasts. */
const LONGEST_LIFETIME = 24 * 3600;

/** A signature, and a known agent that may have made it. */
interface Candidate {
  readonly signature: RequestSignature;
  readonly crawler: Crawler;
  readonly directory: Remote<KeyDirectory>;
}

const keyOf = ({ directory, signature }: Candidate): ReturnType<typeof findKey> =>
  findKey(directory.value, signature.keyId);

function ownersOfAgents({ crawlers }: Policy): Map<string, Crawler> {
  return new Map([...crawlers.values()].flatMap((crawler) => crawler.signatureAgents.map((agent) => [agent, crawler])));
}

function signerAmong(candidates: readonly Candidate[], visit: Visit): Candidate | undefined {
  const signers = candidates.filter((candidate) => {
    const key = keyOf(candidate);
    return key && isSignedBy(visit, candidate.signature, key);
  });
  return signers.find(({ signature }) => signature.inDate) ?? signers[0];
}

/** One agent's outage must not excuse a claim to be another crawler. */
function outageAmong(candidates: readonly Candidate[], claimed: Crawler | undefined): 'unavailable' | undefined {
  const down = candidates.filter((candidate) => !keyOf(candidate) && !candidate.directory.reachable);
  return down.some(({ crawler }) => crawler.id === (claimed ?? crawler).id) ? 'unavailable' : undefined;
}

/** Web Bot Auth. Keys come only from the agents of the catalogue and the policy, whatever a visitor names. */
export class Signatures {
  readonly #directories: Sources<KeyDirectory>;
  readonly #log: Logger;
  #owners: Map<string, Crawler>;
  #serverNames: ReadonlySet<string>;

  constructor(policy: Policy, log: Logger, state: StateDir | undefined) {
    this.#directories = new Sources(KEY_DIRECTORY, policy, log, state);
    this.#log = throttled(log);
    this.#owners = ownersOfAgents(policy);
    this.#serverNames = serverNamesOf(policy);
  }

  /** A promise only while keys must be fetched. The caller keeps the deadline. */
  check(visit: Visit, claimed: Crawler | undefined): SignatureResult | Promise<SignatureResult> {
    // The visitor chooses the Host, so a signature that was made for another site can be sent here with that site's.
    if (this.#serverNames.size > 0 && !coversHost(this.#serverNames, visit.host)) return undefined;
    const candidates = readSignatures(visit)
      .filter(({ lifetime }) => lifetime <= LONGEST_LIFETIME)
      .flatMap((signature) => this.#candidatesFor(signature, claimed));
    const signer = signerAmong(candidates, visit);
    if (signer) return this.#resultOf(signer, claimed);

    // An unknown key may be a new one. Nobody waits for a directory that failed last time.
    const keyless = candidates.filter((candidate) => !keyOf(candidate));
    const fetches = keyless.flatMap(({ directory }) => {
      const fetch = directory.refresh();
      return fetch && directory.error === undefined ? [fetch] : [];
    });
    if (fetches.length === 0) return outageAmong(keyless, claimed);
    return Promise.all(fetches).then(() => {
      const late = signerAmong(keyless, visit);
      return late ? this.#resultOf(late, claimed) : outageAmong(keyless, claimed);
    });
  }

  update(policy: Policy): void {
    this.#owners = ownersOfAgents(policy);
    this.#serverNames = serverNamesOf(policy);
    this.#directories.update(policy, new Set(this.#owners.keys()));
  }

  close(): void {
    this.#directories.close();
  }

  #resultOf({ crawler, signature }: Candidate, claimed: Crawler | undefined): SignatureResult {
    const named = this.#serverNames.size > 0;
    if (named && signature.inDate) return { crawler };
    this.#log.warn(
      { crawler: crawler.id },
      named
        ? "a signature proves nothing, because it is out of date. If that happens often, check this machine's clock"
        : "a signature proves nothing, because it may have been made for another site. List this site's names in serverNames",
    );
    return crawler.id === claimed?.id ? 'unchecked' : undefined;
  }

  #candidatesFor(signature: RequestSignature, claimed: Crawler | undefined): Candidate[] {
    const claimedAgents = claimed?.signatureAgents ?? [];
    return (signature.agent === undefined ? claimedAgents : [signature.agent]).flatMap((agent) => {
      const crawler = claimedAgents.includes(agent) ? claimed : this.#owners.get(agent);
      const directory = crawler && this.#directories.get(agent);
      directory?.keepFresh();
      return crawler && directory ? [{ signature, crawler, directory }] : [];
    });
  }
}
