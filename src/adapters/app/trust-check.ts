import type { Gate } from '../../gate.ts';
import type { Passage } from '../passage.ts';

/** Tells an app, once, that it trusts a proxy which the policy does not. Behind that proxy no crawler can be verified. */
export class TrustCheck {
  /** False once there is nothing left to learn. */
  open = true;
  readonly #gate: Gate;
  readonly #setting: string;

  /** `setting` is the framework's name for the trust. */
  constructor(gate: Gate, setting: string) {
    this.#gate = gate;
    this.#setting = setting;
  }

  noteSetting(trustsProxy: boolean): void {
    if (!trustsProxy) this.open = false;
    else if (this.open && this.#gate.policy.trustedProxies.length === 0) this.#tell({}, 'trustedProxies is empty');
  }

  /** `app.ip` is the client by the app's account, and is read only if the gate did not trust the peer. */
  noteRequest({ client, visit }: Passage, app: { readonly ip?: string | undefined }): void {
    if (!this.open || client.trustedPeer || visit.header('x-forwarded-for') === undefined) return;
    if (app.ip !== visit.peer) this.#tell({ peer: visit.peer ?? 'unix' }, 'the policy does not trust this peer');
  }

  #tell(fields: object, mismatch: string): void {
    this.open = false;
    const secret = this.#gate.policy.proxySecret ? ', and have it send the proxySecret header' : '';
    this.#gate.log.error(
      fields,
      `the app trusts a proxy (${this.#setting}), but ${mismatch}, so crawlers behind it cannot be verified. List the proxy in the policy's trustedProxies${secret}`,
    );
  }
}
