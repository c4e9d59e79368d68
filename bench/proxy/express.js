// Express with http-proxy-middleware, a User-Agent check, and connections kept alive.
import { Agent } from 'node:http';
import express from 'express';
import { createProxyMiddleware } from 'http-proxy-middleware';

const [port, upstream] = process.argv.slice(2);
express()
  .disable('x-powered-by')
  .use((request, response, next) => {
    if (/baiduspider|googlebot/i.test(request.headers['user-agent'] ?? '')) response.sendStatus(403);
    else next();
  })
  .use(createProxyMiddleware({ target: upstream, xfwd: true, agent: new Agent({ keepAlive: true }) }))
  .listen(Number(port), '127.0.0.1');
