import { once } from 'node:events';
import { createServer } from 'node:http';
import { PassThrough, Readable } from 'node:stream';
import { getRequestListener } from '@hono/node-server';
import connect from 'connect';
import express5 from 'express';
import express4 from 'express4';
import Fastify from 'fastify';
import { onTestFinished } from 'vitest';
import middleware from '../../src/adapters/express.ts';
import plugin from '../../src/adapters/fastify.ts';
import { createGate } from '../../src/index.ts';
import { recordingLog } from '../support/site.ts';

/** Apps with the gate mounted in them. Each is stopped when its test ends. */

export const EXPRESSES = { 'Express 4': express4, 'Express 5': express5 };

/** The forwarding cases that do not hold in Fastify, and why. fastify-forwarding.test.ts has what holds in their place. */
export const REPLY_FROM_DIFFERS = {
  'keeps GBK and broken escapes': "Fastify's router answers 400 to a path that is not UTF-8",
  'adds no header of its own, and keeps the reason phrase': 'a reply has its names in lower case, and a Date',
  "marks the answer of a rule's own upstream private": 'a reply has its names in lower case',
  'passes trailers on': 'reply-from has no place for them',
  'passes 1xx answers on, but not to HTTP/1.0': 'reply-from has no place for them',
};

export async function listen(listener) {
  const server = createServer(listener);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return { server, url: `http://127.0.0.1:${server.address().port}` };
}

export function newMiddleware(config) {
  const log = recordingLog();
  const gate = middleware({ config: { timeouts: { drain: '1s' }, ...config }, logger: log });
  onTestFinished(() => gate.close());
  return { gate, log };
}

export function newFastify(options = {}) {
  const app = Fastify({ forceCloseConnections: true, ...options });
  onTestFinished(() => app.close());
  return app;
}

/** `setUp` runs after the plugin is registered, and `before` ahead of that. */
export async function startFastify(config, setUp = (_app) => {}, { before = (_app) => {}, ...options } = {}) {
  const log = recordingLog();
  const app = newFastify(options);
  await before(app);
  await app.register(plugin, { config: { timeouts: { drain: '1s' }, ...config }, logger: log });
  await setUp(app);
  return { app, log, url: await app.listen({ port: 0, host: '127.0.0.1' }) };
}

function siteOf(handler = (_, response) => response.end('ok')) {
  const seen = [];
  const serve = (request, response) => {
    seen.push({ method: request.method, url: request.url, headers: request.headers });
    handler(request, response);
  };
  return { seen, serve };
}

const withMiddleware = (mount) => async (config, handler) => {
  const { gate, log } = newMiddleware(config);
  const origin = siteOf(handler);
  const { url, server } = await listen(mount(gate, origin.serve));
  server.on('upgrade', gate.upgrade);
  return { url, log, origin };
};

/** A node:http listener as a Fetch handler. */
const asFetchHandler = (serve) => (request) =>
  new Promise((resolve) => {
    const { pathname, search } = new URL(request.url);
    const body = new PassThrough();
    const respond = (status) => resolve(new Response(Readable.toWeb(body), { status }));
    body.once('readable', () => respond(200)).writeHead = (status) => respond(status) ?? body;
    const incoming = { method: request.method, url: pathname + search, headers: Object.fromEntries(request.headers) };
    serve(Object.assign(Readable.from(request.body ?? []), incoming), body);
  });

export const ADAPTERS = {
  async Fastify(config, handler) {
    const origin = siteOf(handler);
    const adapter = await startFastify(config, (app) => {
      app.removeAllContentTypeParsers();
      app.addContentTypeParser('*', (_request, _body, done) => done());
      app.all('/*', (request, reply) => origin.serve(request.raw, reply.hijack().raw));
    });
    return { ...adapter, origin };
  },
  'Express 4': withMiddleware((gate, serve) => express4().disable('x-powered-by').use(gate, serve)),
  'Express 5': withMiddleware((gate, serve) => express5().disable('x-powered-by').use(gate, serve)),
  Connect: withMiddleware((gate, serve) => connect().use(gate).use(serve)),
  'node:http': withMiddleware(
    (gate, serve) => (request, response) => gate(request, response, () => serve(request, response)),
  ),
  async createGate(config, handler) {
    const log = recordingLog();
    const gate = createGate({ config, logger: log });
    onTestFinished(() => gate.close());
    const origin = siteOf(handler);
    const fetch = (request, { incoming }) =>
      gate.handle(request, incoming.socket.remoteAddress, asFetchHandler(origin.serve));
    return { ...(await listen(getRequestListener(fetch, { overrideGlobalObjects: false }))), log, origin };
  },
};
