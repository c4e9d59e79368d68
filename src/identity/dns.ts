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
  readonly #first: Resolver;
  readonly #second: Resolver;
  readonly #askAgainAfter: number;

  constructor({ servers, timeout }: Policy['dns']) {
    this.#first = new Resolver({ timeout, tries: 2 });
    this.#second = new Resolver({ timeout, tries: 2 });
    this.#askAgainAfter = timeout / 4;
    if (servers.length > 0) this.#first.setServers(servers);
    const [preferred, ...others] = this.#first.getServers();
    if (preferred) this.#second.setServers([...others, preferred]);
  }

  /** Both steps, ended at `deadline` (epoch milliseconds). Only names that are `wanted` are resolved forward. */
  async lookUp(address: Address, wanted: (name: string) => boolean, deadline: number): Promise<Lookup> {
    const found = await this.#query((resolver) => resolver.resolvePtr(reverseName(address)), deadline);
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
    this.#first.cancel();
    this.#second.cancel();
  }

  /** A slow query is sent again, to the next server, and stays open: the resolver's own retry would lose a late answer. */
  #query(ask: (resolver: Resolver) => Promise<string[]>, deadline: number): Promise<string[] | undefined> {
    const answered = new Promise<string[] | undefined>((resolve) => {
      let open = 0;
      const send = async (resolver: Resolver): Promise<void> => {
        open++;
        const answer = await ask(resolver).catch(emptyOrFailed);
        if (!answer && --open > 0) return;
        clearTimeout(timer);
        resolve(answer);
      };
      const timer = setTimeout(send, this.#askAgainAfter, this.#second).unref();
      void send(this.#first);
    });
    return within(deadline - Date.now(), answered, undefined);
  }

  async #confirm(name: string, address: Address, deadline: number): Promise<NameCheck> {
    const addresses = await this.#query(
      (resolver) => (typeof address.value === 'number' ? resolver.resolve4(name) : resolver.resolve6(name)),
      deadline,
    );
    if (!addresses) return { name, forward: 'failed', addresses: [] };
    const match = addresses.find((each) => parseAddress(each)?.value === address.value);
    if (match) return { name, forward: 'match', addresses: [match] };
    return { name, forward: addresses.length > 0 ? 'mismatch' : 'none', addresses: addresses.slice(0, MAX_SHOWN) };
  }
}
