import { type IncomingMessage, ServerResponse } from 'node:http';
import type { Server, Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { hasBody } from '../enforce/response.ts';
import { headText, without } from './header-names.ts';

/** How long an upgrade waits for the response before it to let go of the socket, and how often it looks. */
const WAIT_FOR_SOCKET = 1000;
const LOOK_EVERY = 2;

/** No other protocol gets a tunnel, because h2c and its like would carry further requests past the gate. */
export function isWebSocket(request: IncomingMessage): boolean {
  const { method, httpVersion, headers } = request;
  return (
    method === 'GET' && httpVersion === '1.1' && headers.upgrade?.toLowerCase() === 'websocket' && !hasBody(request)
  );
}

function destroy(this: Duplex): void {
  this.destroy();
}

/**
 * Gives a response that has the socket. Node does not queue an upgrade behind the response before it, and over TLS
 * that one may hold the socket for a moment after the client has read all of it.
 */
function whenSocketIsFree(request: IncomingMessage, socket: Duplex, then: (response: ServerResponse) => void): void {
  const response = new ServerResponse(request);
  const attempt = (triesLeft: number): void => {
    if (socket.destroyed) return;
    try {
      response.assignSocket(socket as Socket);
    } catch {
      if (triesLeft > 0) setTimeout(attempt, LOOK_EVERY, triesLeft - 1).unref();
      else socket.destroy();
      return;
    }
    then(response);
  };
  socket.on('error', destroy);
  attempt(WAIT_FOR_SOCKET / LOOK_EVERY);
}

/** Does for a response on a bare socket what Node's server does for others, so that refusals and waits work on it. */
export function serveBareSocket(response: ServerResponse, socket: Duplex, head: Buffer): ServerResponse {
  if (head.length > 0) socket.unshift(head);
  socket.on('end', destroy).on('drain', () => response.emit('drain'));
  return closeAfter(response, socket);
}

export function closeAfter(response: ServerResponse, socket: Duplex): ServerResponse {
  response.shouldKeepAlive = false;
  return response.on('finish', () => socket.end(() => socket.destroy()));
}

/** For the 'upgrade' and 'connect' events, which bring a bare socket in place of a response. */
export function respondOnSocket(
  request: IncomingMessage,
  socket: Duplex,
  head: Buffer,
  then: (response: ServerResponse) => void,
): void {
  whenSocketIsFree(request, socket, (response) => then(serveBareSocket(response, socket, head)));
}

/** For an 'upgrade' listener. A request that is no WebSocket goes back to its server, to be served as ordinary HTTP. */
export function acceptWebSocket(
  request: IncomingMessage,
  socket: Duplex,
  head: Buffer,
  then: (response: ServerResponse) => void,
): void {
  if (isWebSocket(request)) {
    respondOnSocket(request, socket, head, then);
    return;
  }
  whenSocketIsFree(request, socket, (response) => {
    response.detachSocket(socket.off('error', destroy) as Socket);
    const headers = without(request.rawHeaders, (name) => name.toLowerCase() === 'upgrade');
    const text = headText(`${request.method} ${request.url} HTTP/${request.httpVersion}`, headers);
    socket.unshift(Buffer.concat([Buffer.from(text, 'latin1'), head]));
    const { server, encrypted } = socket as Duplex & { server: Server; encrypted?: true };
    server.emit(encrypted ? 'secureConnection' : 'connection', socket);
  });
}

/** Joins two sockets. What one side sent before it closed still reaches the other. */
export function tunnel(client: Socket, origin: Duplex): void {
  client.off('end', destroy).pipe(origin).pipe(client);
  origin.on('close', () => client.destroySoon());
  // WebSocket has no half-close, so an origin that ignores the client's end must not keep the tunnel open.
  origin.on('finish', destroy);
}
