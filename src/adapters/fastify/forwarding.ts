import type { Readable } from 'node:stream';
import replyFrom, { type FastifyReplyFromOptions } from '@fastify/reply-from';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { hasSite } from '../../config/traits.ts';
import type { AppDoor } from '../app/app-door.ts';
import type { AppPassage } from '../app/app-passage.ts';
import { type Head, ResponseStream } from '../app/response-stream.ts';
import { ReplyPassage } from './reply-passage.ts';

type Respond = (error: null, answer: { statusCode: number; headers: Head['headers']; body: Readable }) => void;

/** Of what a caller gives it, reply-from passes only the headers on to its transport. */
const SEND = Symbol('send');
const NOTHING = Buffer.alloc(0);

/**
 * Left to itself, reply-from rewrites targets and bodies, refuses some, retries a 503, and lets a request run on after
 * its client has left. So its transport is the gate's forwarder, which reads the request as it came.
 */
const TRANSPORT = {
  request({ headers }: { headers: { [SEND]: (respond: Respond) => void } }, respond: Respond): void {
    headers[SEND](respond);
  },
};

/** Takes `reply.from` without decorating the app's replies, since the app may have a reply-from of its own. */
async function loadFrom(app: FastifyInstance): Promise<FastifyReply['from']> {
  let from: unknown;
  await app.register(async (scope) => {
    scope.decorateReply = (_name: unknown, value?: unknown) => {
      from = value;
      return scope;
    };
    const undici = TRANSPORT as unknown as FastifyReplyFromOptions['undici'];
    await scope.register(replyFrom, { base: 'http://origin', undici, maxRetriesOn503: 0, disableRequestLogging: true });
  });
  return from as FastifyReply['from'];
}

/** Fastify sends a stream's head with its first bytes, which an event stream may not have for minutes. */
function flushHeadOnPipe({ raw }: FastifyReply): void {
  raw.once('pipe', () => setImmediate(() => raw.headersSent || raw.destroyed || raw.write(NOTHING)));
}

function relay(from: FastifyReply['from'], passage: AppPassage, reply: FastifyReply): void {
  let head: Head;
  const send = (respond: Respond): void => {
    const body = new ResponseStream((written) => {
      head = written;
      respond(null, { statusCode: 200, headers: head.headers, body });
    }, reply.raw);
    passage.onClose(() => body.destroy());
    passage.door.forward(passage, body.asResponse);
  };
  from.call(reply, '/', {
    body: null,
    rewriteRequestHeaders: () => ({ [SEND]: send }),
    onResponse(_request, _reply, { stream }) {
      // Not by reply.code, which refuses a status above 599.
      reply.raw.statusCode = head.status;
      reply.raw.statusMessage = head.reason ?? '';
      // The forwarder reads off an upload that the origin did not wait for, so the connection can stay.
      if (!passage.request.complete && reply.raw.shouldKeepAlive) reply.header('connection', 'keep-alive');
      flushHeadOnPipe(reply);
      reply.send(stream);
    },
  });
}

/** Forwards what a rule sends to its own upstream, and, if the policy has a site, what no route of the app takes. */
export async function addForwarding(app: FastifyInstance, door: AppDoor): Promise<void> {
  const from = await loadFrom(app);

  function forward({ raw }: FastifyRequest, reply: FastifyReply): void {
    const passage = door.passageOf(raw);
    if (!passage || !door.forwards(passage)) {
      reply
        .code(404)
        .send({ message: 'No site is served here under that host name', error: 'Not Found', statusCode: 404 });
    } else if (passage instanceof ReplyPassage) {
      relay(from, passage, reply);
    } else {
      // An upgrade, which was judged before Fastify saw it.
      reply.hijack().raw.detachSocket(raw.socket);
      passage.response.assignSocket(raw.socket);
      door.tunnel(passage);
    }
  }

  const site = hasSite(door.gate.policy);
  if (site) {
    await app.register(async (scope) => {
      scope.removeAllContentTypeParsers();
      scope.setNotFoundHandler(forward);
    });
  }
  if (!door.gate.policy.rules.some((rule) => rule.upstream)) return;
  // After every onRequest hook, and before the route reads the body.
  app.addHook('preParsing', (request, reply, _payload, done) => {
    if (door.passageOf(request.raw)?.decision.upstream && !(site && request.is404)) forward(request, reply);
    else done();
  });
}
