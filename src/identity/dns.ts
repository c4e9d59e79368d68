import { Resolver } from 'node:dns/promises';
import type { Policy } from '../config/schema.ts';
import { within } from '../deadline.ts';
import { type Address, parseAddress, reverseName } from '../net/address.ts';
import { type Lookup, type NameCheck, NO_ANSWER, NO_PTR } from './lookup.ts';

/** Whoever holds an address chooses its PTR names, and must not be able to order look-ups by the hundred. */
const MAX_NAMES_ASKED = 8;
/** Kept to be shown, of other people's names and of a name's addresses. */
const MAX_SHOWN = 4;

/** Only these two say that there is no such record. Any other error says nothing. */
function emptyOrFailed(error: NodeJS.ErrnoException): [] | undefined {
  return error.code === 'ENOTFOUND' || error.code === 'ENODATA' ? [] : undefined;
}

/** Plain queries. `reverse()` and `lookup()` would read the hosts file, and hide failures as "not found". */
export class Dns {
  readonly #resolver: Resolver;

  constructor({ servers, timeout }: Policy['dns']) {
    this.#resolver = new Resolver({ timeout: Math.ceil(timeout / 3), tries: 3 });
    if (servers.length > 0) this.#resolver.setServers(servers);
  }

  /** The address's names, or undefined if there is no answer. */
  names(address: Address): Promise<string[] | undefined> {
    return this.#resolver.resolvePtr(reverseName(address)).catch(emptyOrFailed);
  }

  /** Both steps, ended at `deadline` (epoch milliseconds). Only names that are `wanted` are resolved forward. */
  async lookUp(address: Address, wanted: (name: string) => boolean, deadline: number): Promise<Lookup> {
    const found = await within(deadline - Date.now(), this.names(address), undefined);
    if (!found) return NO_ANSWER;
    if (found.length === 0) return NO_PTR;
    const names = [...new Set(found.map((name) => name.toLowerCase().replace(/\.$/, '')))];
    const asked = names.filter(wanted).slice(0, MAX_NAMES_ASKED);
    const others = names.filter((name) => !wanted(name)).slice(0, MAX_SHOWN);
    const checks = await Promise.all(asked.map((name) => this.#confirm(name, address, deadline)));
    return {
      ptr: 'found',
      names: [...checks, ...others.map((name): NameCheck => ({ name, forward: 'unasked', addresses: [] }))],
    };
  }

  close(): void {
    this.#resolver.cancel();
  }

  async #confirm(name: string, address: Address, deadline: number): Promise<NameCheck> {
    const query = typeof address.value === 'number' ? this.#resolver.resolve4(name) : this.#resolver.resolve6(name);
    const addresses: string[] | undefined = await within(deadline - Date.now(), query.catch(emptyOrFailed), undefined);
    if (!addresses) return { name, forward: 'failed', addresses: [] };
    const match = addresses.find((each) => parseAddress(each)?.value === address.value);
    if (match) return { name, forward: 'match', addresses: [match] };
    return { name, forward: addresses.length > 0 ? 'mismatch' : 'none', addresses: addresses.slice(0, MAX_SHOWN) };
  }
}
