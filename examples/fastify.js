// node examples/fastify.js [POLICY]
import rateLimit from '@fastify/rate-limit';
import Fastify from 'fastify';
import spidergate from 'spidergate/fastify';

const app = Fastify({ logger: true });
await app.register(spidergate, { config: process.argv[2] });
// Verified crawlers are paced by the policy, so the app's own limit is for everyone else.
await app.register(rateLimit, { max: 100, allowList: (request) => request.spidergate.identity === 'verified' });

app.get('/', async (request) => `Hello, ${request.spidergate.crawler ?? 'visitor'}\n`);

await app.listen({ host: '127.0.0.1', port: Number(process.env.PORT ?? 3000) });
process.once('SIGTERM', () => app.close());
