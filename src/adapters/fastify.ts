import type { FastifyInstance, FastifyPluginAsync, FastifyRequest, RegisterOptions } from 'fastify';
import fastifyPlugin from 'fastify-plugin';
import type { Verdict } from '../model.ts';
import { AppDoor } from './app/app-door.ts';
import type { AppRequest } from './app/app-passage.ts';
import type { GateOptions } from './app/options.ts';
import { privateKey } from './app/private-key.ts';
import { TrustCheck } from './app/trust-check.ts';
import { ReplyPassage } from './fastify/reply-passage.ts';
import { gateUpgrades } from './fastify/upgrades.ts';

declare module 'fastify' {
  interface FastifyRequest {
    /** Who is calling, as spidergate judged it. */
    readonly spidergate: Verdict;
  }
}

export type { GateOptions, Verdict };

/** `initialConfig` leaves it out. Where it cannot be read, the requests will tell. */
function trustProxyOf(app: FastifyInstance): boolean | undefined {
  const key = privateKey(app, 'fastify.options');
  return key && Boolean((app as unknown as Record<symbol, { trustProxy?: unknown }>)[key]?.trustProxy);
}

function getter(this: FastifyRequest): Verdict {
  return (this.raw as AppRequest).spidergate as Verdict;
}

async function plugin(app: FastifyInstance, options: GateOptions & RegisterOptions): Promise<void> {
  const { prefix, logLevel, logSerializers, ...own } = options;
  // With `logger: false`, Fastify's stand-in has no level.
  const door = new AppDoor({ ...own, logger: own.logger ?? (app.log.level ? app.log : undefined) });
  // Waiters and tarpits are let go first, since Fastify waits for its connections before it runs onClose.
  app.addHook('preClose', async () => void door.stop());
  app.addHook('onClose', () => door.close());

  const trust = new TrustCheck(door.gate, "Fastify's trustProxy");
  const trustsProxy = trustProxyOf(app);
  if (trustsProxy !== undefined) trust.noteSetting(trustsProxy);

  if (!app.hasRequestDecorator('spidergate')) app.decorateRequest('spidergate', { getter });
  app.addHook('onRequest', (request, reply, done) => {
    const upgrade = door.passageOf(request.raw);
    if (upgrade) {
      reply.raw.once('finish', () => upgrade.ended(reply.statusCode, 0));
      return done();
    }
    const passage = new ReplyPassage(door, reply, done);
    if (trust.open) trust.noteRequest(passage, request);
    if (door.proxy) door.remember(passage);
    passage.begin();
  });
  gateUpgrades(app, door);

  if (!door.proxy) return;
  if (app.initialConfig.http2)
    throw new Error('spidergate cannot forward from an HTTP/2 app: remove http2 or upstream');
  await (await import('./fastify/forwarding.ts')).addForwarding(app, door);
}

/** The gate as a Fastify plugin. Registration fails with a PolicyError if the policy is bad. */
export const spidergate: FastifyPluginAsync<GateOptions> = fastifyPlugin(plugin, {
  name: 'spidergate',
  fastify: '5.x',
});

export default spidergate;
