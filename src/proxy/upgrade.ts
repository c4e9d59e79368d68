import { type IncomingMessage, ServerResponse } from 'node:http';
import type { Server, Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { headText, without } from './header-names.ts';

export function hasBody({ headers }: IncomingMessage): boolean {
  return headers['transfer-encoding'] !== undefined || Number(headers['content-length'] ?? 0) > 0;
}

/** No other protocol gets a tunnel: h2c and its like would carry further requests past the gate. */
export function isWebSocket(request: IncomingMessage): boolean {
  const { method, httpVersion, headers } = request;
  return (
    method === 'GET' && httpVersion === '1.1' && headers.upgrade?.toLowerCase() === 'websocket' && !hasBody(request)
  );
}

/** An upgrade can be pipelined behind a request whose answer still has the socket. Node cannot queue it. */
function isTaken(socket: Duplex): boolean {
  return Boolean((socket as { _httpMessage?: unknown })._httpMessage);
}

/**
 * For an 'upgrade' listener: gives a request that is no WebSocket back to its server, without its Upgrade header, to be
 * served as ordinary HTTP, body and all. Returns false, having done nothing, for a WebSocket.
 */
export function declineUpgrade(request: IncomingMessage, socket: Duplex, head: Buffer): boolean {
  if (isWebSocket(request)) return false;
  if (isTaken(socket)) {
    socket.destroy();
    return true;
  }
  const headers = without(request.rawHeaders, (name) => name.toLowerCase() === 'upgrade');
  const text = headText(`${request.method} ${request.url} HTTP/${request.httpVersion}`, headers);
  socket.unshift(Buffer.concat([Buffer.from(text, 'latin1'), head]));
  const { server, encrypted } = socket as Duplex & { server: Server; encrypted?: true };
  server.emit(encrypted ? 'secureConnection' : 'connection', socket);
  return true;
}

function destroy(this: Duplex): void {
  this.destroy();
}

/** A response on an upgrade's bare socket, so that refusals, tarpits and waits work on it as on any request. */
export function upgradeResponse(request: IncomingMessage, socket: Duplex, head: Buffer): ServerResponse {
  const response = new ServerResponse(request);
  response.shouldKeepAlive = false;
  socket.on('error', destroy);
  if (isTaken(socket)) {
    response.destroy();
    socket.destroy().once('close', () => response.emit('close'));
    return response;
  }
  if (head.length > 0) socket.unshift(head);
  response.assignSocket(socket as Socket);
  socket.on('end', destroy).on('drain', () => response.emit('drain'));
  response.on('finish', () => (socket as Socket).destroySoon());
  return response;
}

/** Joins two sockets. What one side sent before it closed still reaches the other. */
export function tunnel(client: Socket, origin: Duplex): void {
  client.off('end', destroy).pipe(origin).pipe(client);
  origin.on('close', () => client.destroySoon());
  // WebSocket has no half-close, so an origin that ignores the client's end must not keep the tunnel open.
  origin.on('finish', destroy);
}
