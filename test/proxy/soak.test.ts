import { createCipheriv, createHash } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import * as http from 'node:http';
import * as https from 'node:https';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { setTimeout as pause } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, it, onTestFinished } from 'vitest';
import { ADAPTERS, startFastify } from '../adapters/apps.ts';
import { certify } from '../support/certificate.ts';
import { describeWithPrograms } from '../support/needs.ts';
import { eventually, offline, startDns, startGate, startOrigin } from '../support/site.ts';

/** `SOAK_REQUESTS=20000 SOAK_SEED=2 npx vitest run test/proxy/soak` makes a long run. */
const REQUESTS = Number(process.env.SOAK_REQUESTS ?? 300);
const SEED = Number(process.env.SOAK_SEED ?? 1);
const CLIENTS = 24;

const sometimes = (times) => fc.nat(times - 1).map((n) => n === 1);
const size = fc.oneof(fc.nat(2000), fc.nat(140_000), fc.integer({ min: 600_000, max: 1_000_000 }));
const plan = fc.noBias(
  fc.record({
    up: fc.oneof(fc.constant(0), size),
    down: size,
    piece: fc.constantFrom(1500, 16_384, 70_000, 1e6),
    withLength: fc.boolean(),
    slowReader: sometimes(4),
    slowOrigin: sometimes(6),
    originCloses: sometimes(4),
    leaves: sometimes(8),
    reloads: sometimes(30),
  }),
);

/** Bytes that no other message has. */
const bodyOf = (name, length) =>
  createCipheriv('aes-256-ctr', createHash('sha256').update(name).digest(), Buffer.alloc(16)).update(
    Buffer.alloc(length),
  );

const inPieces = (body, piece) =>
  Readable.from(
    Array.from({ length: Math.ceil(body.length / piece) }, (_, i) => body.subarray(i * piece, (i + 1) * piece)),
  );

async function read(stream, slowly, stopAt = Infinity) {
  const hash = createHash('sha256');
  let length = 0;
  for await (const chunk of stream) {
    hash.update(chunk);
    length += chunk.length;
    if (length >= stopAt) return undefined;
    if (slowly) await pause(3);
  }
  return hash.digest('hex');
}

const sumOf = (body) => createHash('sha256').update(body).digest('hex');

function originOf(plans) {
  return async (request, response) => {
    const id = request.url.slice(1);
    const { down, piece, withLength, slowOrigin, originCloses } = plans[id];
    const { socket } = request;
    try {
      const got = await read(request, slowOrigin);
      response.writeHead(200, { 'X-Got': got, ...(withLength && { 'Content-Length': down }) });
      await pipeline(inPieces(bodyOf(`down ${id}`, down), piece), response);
      // As an origin does with an idle connection, but while the client may still be reading.
      if (originCloses) socket.end();
    } catch {
      socket.destroy();
    }
  };
}

/** `whole`, `left`, `closed` (the origin closed the connection just as an upload began), or what went wrong. */
async function exchange(url, agent, id, { up, down, piece, withLength, slowReader, leaves }) {
  const upload = bodyOf(`up ${id}`, up);
  const headers = withLength && up > 0 ? { 'Content-Length': up } : {};
  const request = (agent instanceof https.Agent ? https : http).request(`${url}/${id}`, {
    agent,
    method: up > 0 ? 'POST' : 'GET',
    headers,
  });
  request.on('error', () => {});
  inPieces(upload, piece).pipe(request);
  if (leaves && up > down) {
    await pause(1);
    request.destroy();
    return 'left';
  }
  const [response] = await once(request, 'response');
  const sum = await read(response, slowReader, leaves ? down / 2 : Infinity);
  if (response.statusCode === 502 && up > 0) return 'closed';
  if (sum === undefined) return 'left';
  if (response.headers['x-got'] !== sumOf(upload)) return `${id}: another upload came, with ${response.statusCode}`;
  return sum === sumOf(bodyOf(`down ${id}`, down)) ? 'whole' : `${id}: another body came`;
}

const FRONTS = {
  serve: (policy) => startGate(policy),
  'serve with TLS': async (policy) => {
    const tls = certify();
    const { url, reload } = await startGate({ ...policy, tls });
    return { url, reload: (next) => reload({ ...next, tls }), ca: readFileSync(tls.cert) };
  },
  Express: async (policy) => ADAPTERS['Express 5'](offline(await startDns(), policy)),
  Fastify: async (policy) => startFastify(offline(await startDns(), policy)),
};

describeWithPrograms(['openssl'], 'checksummed bodies, with slow readers, aborts, idle closes and reloads', () => {
  it.each(Object.keys(FRONTS))('pass whole through %s', { timeout: 30_000 + 50 * REQUESTS }, async (name) => {
    const plans = fc.sample(plan, { seed: SEED, numRuns: REQUESTS });
    const origin = await startOrigin(originOf(plans));
    const policy = { upstream: origin.url };
    const { url, reload, ca } = await FRONTS[name](policy);
    const agent = new (ca ? https : http).Agent({ keepAlive: true, ca });
    onTestFinished(() => agent.destroy());
    const outcomes = { whole: 0, left: 0, closed: 0 };
    const queue = plans.entries();
    const client = async () => {
      for (const [id, each] of queue) {
        if (each.reloads) reload?.(policy);
        const outcome = await exchange(url, agent, id, each).catch((error) => `${id}: ${error.message}`);
        outcomes[outcome] = (outcomes[outcome] ?? 0) + 1;
      }
    };
    await Promise.all(Array.from({ length: CLIENTS }, client));
    expect(Object.keys(outcomes)).toEqual(['whole', 'left', 'closed']);
    expect(outcomes.whole).toBeGreaterThan(0.7 * REQUESTS);

    // An exchange that leaked would keep its connection busy, and so open.
    await eventually(async () => {
      origin.server.closeIdleConnections();
      expect(await new Promise((resolve) => origin.server.getConnections((_, count) => resolve(count)))).toBe(0);
    });
  });
});
