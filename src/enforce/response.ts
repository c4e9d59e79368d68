import { type IncomingMessage, type ServerResponse, STATUS_CODES } from 'node:http';
import type { Socket } from 'node:net';
import type { OwnResponse } from '../model.ts';

/** What is needed wherever the gate writes to a response of Node's. */

/** While the rest of an upload is read off: the longest silence, and the longest time in all. nginx has 5 s and 30 s. */
const LINGER_SILENCE = 2000;
const LINGER_TIME = 30_000;

export function hasBody({ headers }: IncomingMessage): boolean {
  return headers['transfer-encoding'] !== undefined || Number(headers['content-length'] ?? 0) > 0;
}

/** Whether the connection will close with this response, while the client is still uploading. */
export function mustLinger(request: IncomingMessage, response: ServerResponse): boolean {
  if (request.complete || request.httpVersionMajor !== 1 || request.readableEnded || !hasBody(request)) return false;
  return !response.shouldKeepAlive || request.httpVersionMinor === 0;
}

/**
 * Calls `end` when the response may be ended. To close a socket with unread data resets it, and a client that looks at
 * the response only after its upload, as Python's urllib does, would get a broken pipe. So the upload is read off first.
 */
export function afterUpload(request: IncomingMessage, response: ServerResponse, end: () => void): void {
  if (!mustLinger(request, response)) {
    end();
    return;
  }
  const finish = (): void => {
    clearTimeout(silence);
    clearTimeout(limit);
    request.off('data', refresh).off('end', finish).off('close', finish);
    end();
  };
  const silence = setTimeout(finish, LINGER_SILENCE).unref();
  const limit = setTimeout(finish, LINGER_TIME).unref();
  const refresh = (): void => void silence.refresh();
  request.unpipe().on('data', refresh).on('end', finish).on('close', finish).resume();
}

export function writeOwnHeaders(response: ServerResponse, { status, headers }: OwnResponse): ServerResponse {
  // A proxied response has the origin's Date, and this one may be taking the place of one.
  response.sendDate = true;
  return response.req?.httpVersionMajor === 2
    ? response.writeHead(status, headers)
    : response.writeHead(status, STATUS_CODES[status], headers);
}

/** Answers in the origin's place. A response that someone else has begun is cut instead. */
export function sendOwn(response: ServerResponse, own: OwnResponse, request = response.req): void {
  if (response.headersSent) {
    if (!response.writableEnded) response.destroy();
  } else if (mustLinger(request, response)) {
    writeOwnHeaders(response, own).write(own.body);
    afterUpload(request, response, () => response.end());
  } else {
    writeOwnHeaders(response, own).end(own.body);
  }
}

/** Calls `listener` once, when the response closes. A pipelined response hears nothing of that until it has the socket. */
export function onClose(request: IncomingMessage, response: ServerResponse, listener: () => void): void {
  if (response.socket) {
    response.once('close', listener);
    return;
  }
  // The socket of a serverless adapter may be a plain object.
  const socket: Partial<Socket> = request.socket;
  const closed = (): void => {
    socket.off?.('close', closed);
    response.off('close', closed);
    listener();
  };
  socket.once?.('close', closed);
  response.once('close', closed);
}
