import { IncomingMessage, type ServerResponse } from 'node:http';
import type { Duplex } from 'node:stream';
import { answer } from '../enforce/response.ts';
import type { Verdict } from '../model.ts';
import { declineUpgrade } from '../proxy/upgrade.ts';
import { AppDoor } from './app/app-door.ts';
import { AppPassage } from './app/app-passage.ts';
import type { GateOptions } from './app/options.ts';
import { TrustCheck } from './app/trust-check.ts';

declare global {
  namespace Express {
    interface Request {
      /** Who is calling, as spidergate judged it. */
      spidergate: Verdict;
    }
  }
}

export type { GateOptions, Verdict };

export interface Middleware {
  (request: IncomingMessage, response: ServerResponse, next: () => void): void;
  /**
   * For the server's 'upgrade' event, which passes middleware by. A WebSocket that is let in goes to its upstream, or,
   * where it has none, to `next`.
   */
  upgrade(request: IncomingMessage, socket: Duplex, head: Buffer, next?: UpgradeListener): void;
  /** Answers all who wait or are tarpitted, and ends the gate's own connections. Call it beside `server.close()`. */
  close(): Promise<void>;
}

export type UpgradeListener = (request: IncomingMessage, socket: Duplex, head: Buffer) => void;

interface ExpressRequest extends IncomingMessage {
  readonly app?: { get?(setting: string): unknown };
  readonly ip?: string | undefined;
}

/**
 * Express swaps a request's prototype, after which V8 builds a new hidden class for every property that is added, and
 * misses its caches at every read, at several times the cost of judging it. A deletion turns it into a plain table.
 */
function makeCheapToExtend(request: ExpressRequest): void {
  const { url } = request;
  delete request.url;
  request.url = url;
}

/** The gate as middleware for Express 4 and 5, Connect and plain node:http. Throws a PolicyError if the policy is bad. */
export default function spidergate(options: GateOptions = {}): Middleware {
  if (options instanceof IncomingMessage) throw new TypeError('call it first: app.use(spidergate({ config }))');
  const door = new AppDoor(options);
  const trust = new TrustCheck(door.gate, "Express's trust proxy");

  function middleware(request: ExpressRequest, response: ServerResponse, next: () => void): void {
    if (door.passageOf(request)) {
      next();
      return;
    }
    if (request.app) makeCheapToExtend(request);
    const passage = new AppPassage(door, request, response, () => {
      if (door.forwards(passage)) return door.forward(passage);
      // A person who is simply let in is quicker judged again than remembered.
      if (passage.awaitsEnd || door.timesAnswers) door.remember(passage);
      passage.followAnswer();
      next();
    });
    if (trust.open) {
      trust.noteSetting(Boolean(request.app?.get?.('trust proxy')));
      trust.noteRequest(passage, request);
    }
    passage.begin();
  }

  function upgrade(request: IncomingMessage, socket: Duplex, head: Buffer, next?: UpgradeListener): void {
    if (declineUpgrade(request, socket, head)) return;
    door.admitUpgrade(request, socket, head, (passage) => {
      if (door.forwards(passage)) {
        door.tunnel(passage);
      } else if (next) {
        door.handOver(passage);
        next(request, socket, Buffer.alloc(0));
      } else {
        passage.followAnswer();
        answer(passage.response, 404, 'No WebSocket is served here.\n');
      }
    });
  }

  return Object.assign(middleware, { upgrade, close: () => door.close() });
}

export { spidergate };
