import type { IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import type { FastifyInstance } from 'fastify';
import { declineUpgrade } from '../../proxy/upgrade.ts';
import type { AppDoor } from '../app/app-door.ts';

/** Node treats an upgrade as a plain request unless someone listens for it. */
function listening(): void {}

/**
 * An upgrade passes Fastify's hooks by, and goes straight to every 'upgrade' listener. No listener can hold back the
 * others, so the gate stands before the event itself.
 */
export function gateUpgrades(app: FastifyInstance, door: AppDoor): void {
  const { server } = app;
  const emit = server.emit as (event: string, ...values: unknown[]) => boolean;
  if (door.proxy) server.on('upgrade', listening);

  function judge(request: IncomingMessage, socket: Socket, head: Buffer): void {
    const alone = server.listeners('upgrade').every((listener) => listener === listening);
    if (alone && declineUpgrade(request, socket, head)) return;
    // `injectWS` brings a plain stream, and a request that does not know it.
    request.socket ??= Object.assign(socket, { destroySoon: socket.end, bytesWritten: 1 });
    door.admitUpgrade(request, socket, head, (passage) => {
      if (alone) {
        passage.followAnswer();
        app.routing(request, passage.response);
      } else if (passage.decision.upstream) {
        door.tunnel(passage);
      } else {
        door.handOver(passage);
        emit.call(server, 'upgrade', request, socket, Buffer.alloc(0));
      }
    });
  }

  server.emit = ((event: string, ...values: Parameters<typeof judge>): boolean => {
    if (event !== 'upgrade' || !isUnder(app.prefix, values[0])) return emit.call(server, event, ...values);
    judge(...values);
    return true;
  }) as typeof server.emit;
}

function isUnder(prefix: string, { url = '' }: IncomingMessage): boolean {
  return url.startsWith(prefix);
}
