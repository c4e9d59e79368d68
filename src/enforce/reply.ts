import { PassThrough } from 'node:stream';
import type { FastifyReply } from 'fastify';
import type { OwnResponse } from '../model.ts';
import { afterUpload, mustLinger } from './response.ts';

/** Answers through Fastify's reply, so that the app's onSend hooks run and the headers that it has set are sent. */
export function sendReply(reply: FastifyReply, { status, headers, body }: OwnResponse): void {
  const { raw, request } = reply;
  reply.code(status).headers(headers);
  if (!mustLinger(request.raw, raw)) {
    reply.send(body);
    return;
  }
  const stream = new PassThrough();
  stream.write(body);
  reply.send(stream);
  afterUpload(request.raw, raw, () => stream.end());
}

/** Takes the response away from Fastify, with the headers that the app has set so far. */
export function hijack(reply: FastifyReply): FastifyReply['raw'] {
  for (const [name, value] of Object.entries(reply.getHeaders()))
    if (value !== undefined) reply.raw.setHeader(name, value);
  return reply.hijack().raw;
}
