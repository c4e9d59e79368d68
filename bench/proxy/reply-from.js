// Stock Fastify with reply-from and a User-Agent hook. Bodies are streamed, not parsed.
import replyFrom from '@fastify/reply-from';
import Fastify from 'fastify';

const [port, upstream] = process.argv.slice(2);
const app = Fastify();
await app.register(replyFrom, { base: upstream });
app.addContentTypeParser('*', (_request, payload, done) => done(null, payload));
app.addHook('onRequest', (request, reply, done) => {
  if (/baiduspider|googlebot/i.test(request.headers['user-agent'] ?? '')) reply.code(403).send('Forbidden\n');
  else done();
});
app.all('/*', (_request, reply) => void reply.from());
await app.listen({ port: Number(port), host: '127.0.0.1' });
