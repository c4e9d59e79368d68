import type { FastifyReply } from 'fastify';
import { OWN_HEADERS } from '../../enforce/response.ts';
import type { AppDoor } from '../app/app-door.ts';
import { AppPassage } from '../app/app-passage.ts';

function proceed(passage: AppPassage): void {
  passage.followAnswer();
  (passage as ReplyPassage).done();
}

/** Refuses through Fastify's reply, so that the app's onSend hooks run and the headers that it has set are sent. */
export class ReplyPassage extends AppPassage {
  readonly reply: FastifyReply;
  readonly done: () => void;

  constructor(door: AppDoor, reply: FastifyReply, done: () => void) {
    super(door, reply.request.raw, reply.raw, proceed);
    this.reply = reply;
    this.done = done;
  }

  protected override answer(status: number, text: string, extra: readonly string[] = []): void {
    const headers = [...OWN_HEADERS, ...extra];
    for (let i = 0; i < headers.length; i += 2) this.reply.header(headers[i] as string, headers[i + 1]);
    this.reply.code(status).send(text);
  }

  protected override hold(text: string, ended: () => void): boolean {
    const held = super.hold(text, ended);
    if (held) this.reply.hijack();
    return held;
  }

  protected override contentLength(): unknown {
    return this.reply.getHeader('content-length');
  }
}
