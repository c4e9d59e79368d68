import type { Passage } from '../../enforce/lifecycle.ts';
import type { Gate } from '../../gate.ts';
import { isPublic } from '../../net/ranges.ts';

/** The check costs people time. A proxy that turns up later is reported when the first claim fails behind it. */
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

  noteSetting(trustsProxy: boolean): void {
    if (!trustsProxy) this.open = false;
    else if (this.open && this.#gate.policy.trustedProxies.length === 0) this.#tell({}, 'trustedProxies is empty');
  }

  /** `app.ip` is the client by the app's account, and is read only if the gate did not trust the peer. */
  noteRequest({ client, visit }: Passage, app: { readonly ip?: string | undefined }): void {
    if (!this.open || visit.header('x-forwarded-for') === undefined) return;
    this.open = ++this.#checked < REQUESTS_CHECKED;
    if (client.trustedPeer || app.ip === visit.peer) return;
    // An app that trusts everyone believes a visitor's own header, so a public peer must not be offered for trust.
    const peer = client.address && isPublic(client.address) ? undefined : (visit.peer ?? 'unix');
    this.#tell(
      { peer },
      peer ? 'the policy does not trust this peer' : 'the policy does not trust one that the app does',
    );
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
