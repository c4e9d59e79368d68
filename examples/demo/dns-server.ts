import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import dnsPacket, { type Answer, type Question } from 'dns-packet';
import { type Address, parseAddress, reverseName } from '../../src/net/address.ts';

const RESPONSE_CODES = { servfail: 2, nxdomain: 3, refused: 5 };

/** `silence` sends no answer at all. */
export type Fault = keyof typeof RESPONSE_CODES | 'silence';

const keyOf = (addressOrName: string): string => {
  const address = parseAddress(addressOrName);
  return address ? reverseName(address) : addressOrName.toLowerCase();
};

/** A small DNS server on loopback, for the demo, the tests and the benchmarks. It knows the default canaries. */
export class DnsServer {
  /** The last questions asked, as `TYPE name`. */
  readonly queries: string[] = [];
  /** Applies to every question. */
  outage: Fault | undefined;
  /** Sees each question first. It may give a fault, or records of the type that was asked for. */
  intercept: ((type: string, name: string) => Fault | string[] | undefined) | undefined;
  /** In seconds. 0 keeps a client's own cache out of the picture. */
  ttl = 0;
  readonly #records = new Map<string, { type: 'PTR' | 'A' | 'AAAA'; data: string }[]>();
  readonly #faults = new Map<string, Fault>();
  readonly #socket = createSocket({ type: 'udp4', recvBufferSize: 4 << 20 });

  static async start(): Promise<DnsServer> {
    const server = new DnsServer().host('8.8.8.8', 'dns.google').host('1.1.1.1', 'one.one.one.one');
    server.#socket.on('message', (message, from) => {
      const { id, questions = [] } = dnsPacket.decode(message);
      const answer = questions[0] && server.#answer(questions[0]);
      if (answer)
        server.#socket.send(dnsPacket.encode({ type: 'response', id, questions, ...answer }), from.port, from.address);
    });
    await once(server.#socket.bind(0, '127.0.0.1'), 'listening');
    return server;
  }

  /** For `dns.servers`. */
  get address(): string {
    return `127.0.0.1:${this.#socket.address().port}`;
  }

  /** Adds both directions. */
  host(ip: string, name: string): this {
    return this.ptr(ip, name).forward(name, ip);
  }

  ptr(ip: string, name: string): this {
    return this.#add(ip, 'PTR', name);
  }

  forward(name: string, ip: string): this {
    return this.#add(name, typeof (parseAddress(ip) as Address).value === 'number' ? 'A' : 'AAAA', ip);
  }

  /** Makes the questions about one address or name fail. */
  fail(addressOrName: string, fault: Fault): this {
    this.#faults.set(keyOf(addressOrName), fault);
    return this;
  }

  /** Removes the records and the fault of one address or name. */
  forget(addressOrName: string): this {
    this.#records.delete(keyOf(addressOrName));
    this.#faults.delete(keyOf(addressOrName));
    return this;
  }

  close(): Promise<void> {
    return new Promise((resolve) => this.#socket.close(resolve));
  }

  #add(addressOrName: string, type: 'PTR' | 'A' | 'AAAA', data: string): this {
    const key = keyOf(addressOrName);
    this.#records.set(key, [...(this.#records.get(key) ?? []), { type, data }]);
    return this;
  }

  #answer({ name, type }: Question): { flags: number; answers: Answer[] } | undefined {
    const key = name.toLowerCase();
    if (this.queries.push(`${type} ${key}`) > 200_000) this.queries.splice(0, 100_000);
    const forced = this.intercept?.(type, key);
    const records = Array.isArray(forced)
      ? forced.map((data) => ({ type: type as 'A', data }))
      : this.#records.get(key);
    const fault =
      (typeof forced === 'string' ? forced : undefined) ??
      this.outage ??
      this.#faults.get(key) ??
      (records ? undefined : 'nxdomain');
    if (fault === 'silence') return undefined;
    const flags = dnsPacket.RECURSION_DESIRED | dnsPacket.RECURSION_AVAILABLE;
    if (fault) return { flags: flags | RESPONSE_CODES[fault], answers: [] };
    const answers = (records ?? [])
      .filter((record) => record.type === type)
      .map((record) => ({ ...record, name, ttl: this.ttl }));
    return { flags, answers };
  }
}
