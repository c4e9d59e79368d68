import type { Server, Socket } from 'node:net';
import { MessageChannel, type MessagePort } from 'node:worker_threads';

/**
 * Node allocates a buffer for each read, and V8 answers a fast stream of them with one full collection after another:
 * half the CPU of a large body. So the gate frees a chunk itself once it has been written.
 */

/** Smaller chunks are not worth the call. */
const WORTH_FREEING = 16 << 10;

const ownServers = new WeakSet<Server>();
let nowhere: MessagePort | undefined;

/** Declares that only the gate sees this server's bodies. In an app's server, a logger or a cache may keep a chunk. */
export function ownBodiesOf(server: Server): void {
  ownServers.add(server);
}

/** Frees a written chunk's memory, with all that was read before it in the same buffer, unless more follows it there. */
export function freeChunk(chunk: Buffer, client: (Socket & { server?: Server }) | null): void {
  if (chunk.length < WORTH_FREEING || !client?.server || !ownServers.has(client.server)) return;
  const { buffer } = chunk;
  if (chunk.byteOffset + chunk.length !== buffer.byteLength) return;
  if (!nowhere) {
    nowhere = new MessageChannel().port1;
    nowhere.close();
  }
  try {
    // A transfer to a closed port is Node 20's one way to let go of an ArrayBuffer.
    nowhere.postMessage(undefined, [buffer as ArrayBuffer]);
  } catch {
    // It is Node's shared pool, which cannot be transferred.
  }
}
