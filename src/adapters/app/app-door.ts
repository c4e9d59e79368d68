import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Duplex } from 'node:stream';
import { hasBackoff } from '../../config/traits.ts';
import { within } from '../../deadline.ts';
import { Door } from '../../enforce/enforcer.ts';
import { ReverseProxy } from '../../proxy/proxy.ts';
import { upgradeResponse } from '../../proxy/upgrade.ts';
import { AppPassage } from './app-passage.ts';
import { type GateOptions, hasUpstream, openGate } from './options.ts';

/** What the Fastify plugin and the Express middleware share. */
export class AppDoor extends Door {
  readonly timesAnswers: boolean;
  closing = false;
  /** Set only if the policy forwards anything. */
  readonly proxy: ReverseProxy | undefined;
  readonly #passages = new WeakMap<IncomingMessage, AppPassage>();
  readonly #forwarded = new Set<AppPassage>();
  readonly #tunnels = new Set<Duplex>();
  #whenIdle: (() => void) | undefined;
  #stopped: Promise<void> | undefined;
  #closed: Promise<void> | undefined;

  constructor(options: GateOptions) {
    super(openGate(options));
    const { policy, log } = this.gate;
    this.timesAnswers = hasBackoff(policy);
    this.proxy = hasUpstream(policy) ? new ReverseProxy(policy, log) : undefined;
  }

  /** Lets `passageOf` find it, so that a request which meets this door twice takes one turn. */
  remember(passage: AppPassage): void {
    this.#passages.set(passage.request, passage);
  }

  passageOf(request: IncomingMessage): AppPassage | undefined {
    return this.#passages.get(request);
  }

  forwards(passage: AppPassage): boolean {
    return this.proxy?.upstreamOf(passage) !== undefined;
  }

  forward(passage: AppPassage, response: ServerResponse = passage.response): void {
    this.#forwarded.add(passage);
    passage.onClose(() => {
      this.#forwarded.delete(passage);
      if (this.#forwarded.size === 0) this.#whenIdle?.();
    });
    this.proxy?.forward(passage, response);
  }

  /** Judges an upgrade, which has a bare socket in place of a response. */
  admitUpgrade(
    request: IncomingMessage,
    socket: Duplex,
    head: Buffer,
    onPass: (passage: AppPassage) => void,
  ): AppPassage {
    const passage = new AppPassage(this, request, upgradeResponse(request, socket, head), onPass);
    this.remember(passage);
    passage.begin();
    return passage;
  }

  /** Frees an upgrade's socket for the app's own WebSocket server. Bytes that came with the head are back on it. */
  handOver(passage: AppPassage): void {
    const { socket } = passage.request;
    passage.response.detachSocket(socket);
    socket.once('close', () => passage.ended(socket.bytesWritten > 0 ? 101 : 0, 0));
  }

  tunnel(passage: AppPassage): void {
    const { socket } = passage.request;
    this.#tunnels.add(socket.once('close', () => this.#tunnels.delete(socket)));
    this.proxy?.upgrade(passage);
  }

  /** Answers all who wait, ends forwarded WebSockets, and gives other forwarded requests `timeouts.drain` to finish. */
  stop(): Promise<void> {
    this.#stopped ??= this.#stop();
    return this.#stopped;
  }

  close(): Promise<void> {
    this.#closed ??= this.stop().then(() => this.gate.close());
    return this.#closed;
  }

  async #stop(): Promise<void> {
    this.closing = true;
    this.drain();
    for (const socket of this.#tunnels) socket.destroy();
    if (this.#forwarded.size > 0) {
      const idle = new Promise<void>((resolve) => {
        this.#whenIdle = resolve;
      });
      await within(this.gate.policy.timeouts.drain, idle, undefined);
    }
    await this.proxy?.close();
  }
}
