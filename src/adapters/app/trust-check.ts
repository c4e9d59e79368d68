import type { IncomingMessage } from 'node:http';
import type { Gate } from '../../gate.ts';
import { NodeVisit } from '../../net/node-visit.ts';
import { isPublic } from '../../net/ranges.ts';

/** The check costs people time. A proxy that turns up later makes the gate blind, and is reported then. */
const REQUESTS_CHECKED = 100;

/** Tells an app, once, that it trusts a proxy which the policy does not. Behind that proxy no crawler can be verified. */
export class TrustCheck {
  /** False once there is nothing left to learn. */
  open = true;
  readonly #gate: Gate;
  readonly #setting: string;
  #checked = 0;

  /** `setting` is the framework's name for the trust. */
  constructor(gate: Gate, setting: string) {
    this.#gate = gate;
    this.#setting = setting;
  }

  /** `framework.ip` is the client by the app's account. It is read only if the gate does not trust the peer. */
  note(request: IncomingMessage, appTrustsProxy: boolean, framework: { readonly ip?: string | undefined }): void {
    const { policy, compiled } = this.#gate;
    if (!appTrustsProxy) {
      this.open = false;
    } else if (policy.trustedProxies.length === 0) {
      this.#tell(undefined, 'trustedProxies is empty');
    } else if (request.rawHeaders && request.headers['x-forwarded-for'] !== undefined) {
      this.open = ++this.#checked < REQUESTS_CHECKED;
      const visit = new NodeVisit(request);
      const { trustedPeer, address } = compiled.clients.resolve(visit);
      if (trustedPeer || framework.ip === visit.peer) return;
      // An app that trusts everyone believes a visitor's own header, so a public peer must not be offered for trust.
      if (address && isPublic(address)) this.#tell(undefined, 'the policy does not trust one that the app does');
      else this.#tell(visit.peer ?? 'unix', 'the policy does not trust this peer');
    }
  }

  #tell(peer: string | undefined, mismatch: string): void {
    this.open = false;
    const secret = this.#gate.policy.proxySecret ? ', and have it send the proxySecret header' : '';
    this.#gate.log.error(
      peer ? { peer } : {},
      `the app trusts a proxy (${this.#setting}), but ${mismatch}, so crawlers behind it cannot be verified. List the proxy in the policy's trustedProxies${secret}`,
    );
  }
}
