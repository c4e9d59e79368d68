// The least that forwards on Fastify and undici's dispatch. It judges nothing.
import Fastify from 'fastify';
import { Pool } from 'undici';

const [port, upstream] = process.argv.slice(2);
const HOP_BY_HOP = new Set(['connection', 'keep-alive', 'transfer-encoding', 'upgrade', 'expect']);
const pool = new Pool(upstream);
const app = Fastify({ rewriteUrl: () => '/' });

function endToEnd(raw) {
  const headers = [];
  for (let i = 0; i < raw.length; i += 2) {
    const name = raw[i].toString('latin1');
    if (!HOP_BY_HOP.has(name.toLowerCase())) headers.push(name, raw[i + 1].toString('latin1'));
  }
  return headers;
}

app.addHook('onRequest', ({ raw: request, originalUrl }, reply) => {
  const response = reply.hijack().raw;
  const body = request.headers['content-length'] || request.headers['transfer-encoding'] ? request : null;
  pool.dispatch(
    { method: request.method, path: originalUrl, headers: endToEnd(request.rawHeaders), body },
    {
      onRequestStart: (controller) => response.on('close', () => response.writableFinished || controller.abort()),
      onResponseStart: (controller, status) =>
        response.writeHead(status, endToEnd(controller.rawHeaders)).on('drain', () => controller.resume()),
      onResponseData: (controller, chunk) => response.write(chunk) || controller.pause(),
      onResponseEnd: () => response.end(),
      onResponseError: () => (response.headersSent ? response.destroy() : response.writeHead(502).end()),
    },
  );
});
await app.listen({ port: Number(port), host: '127.0.0.1' });
