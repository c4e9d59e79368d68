// node examples/fetch.js [POLICY]
import { serve } from '@hono/node-server';
import pino from 'pino';
import { createGate } from 'spidergate';

const gate = createGate({ config: process.argv[2], logger: pino() });

const site = (_request, { crawler }) => new Response(`Hello, ${crawler ?? 'visitor'}\n`);

const server = serve({
  hostname: '127.0.0.1',
  port: Number(process.env.PORT ?? 3000),
  fetch: (request, { incoming }) => gate.handle(request, incoming.socket.remoteAddress, site),
});
process.once('SIGTERM', () => {
  server.close();
  gate.close();
});
