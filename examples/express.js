// node examples/express.js [POLICY]
import express from 'express';
import { rateLimit } from 'express-rate-limit';
import pino from 'pino';
import spidergate from 'spidergate/express';

const gate = spidergate({ config: process.argv[2], logger: pino() });
const app = express();
app.use(gate);
// Verified crawlers are paced by the policy, so the app's own limit is for everyone else.
app.use(rateLimit({ limit: 100, skip: (request) => request.spidergate.identity === 'verified' }));

app.get('/', (request, response) => response.send(`Hello, ${request.spidergate.crawler ?? 'visitor'}\n`));

const server = app.listen(Number(process.env.PORT ?? 3000), '127.0.0.1');
server.on('upgrade', gate.upgrade);
process.once('SIGTERM', () => {
  server.close();
  gate.close();
});
