import { once } from 'node:events';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { cpuMicroseconds, memoryMegabytes } from '../support/usage.ts';
import { BAIDU, BROWSER, inParallel, none, type Scenario } from './rig.ts';

const IMPOSTOR = '203.0.113.7';

function isWholeRefusal(answer: string): boolean {
  const [head = '', body = ''] = answer.split('\r\n\r\n');
  return head.startsWith('HTTP/1.1 403') && Number(/content-length: (\d+)/i.exec(head)?.[1]) === body.length;
}

/** A full tarpit: what it costs, and that a stop lets everyone go. */
export const tarpit: Scenario = async (rig, quick) => {
  const count = quick ? 300 : 10_000;
  const window = quick ? 200 : 30_000;
  const gate = await rig.replica({
    upstream: await rig.origin(),
    tarpit: { duration: '3m', max: count },
    rules: [{ when: { identity: 'spoofed' }, action: 'tarpit' }],
  });

  // What the start left behind must be collected first, or it would hide a part of the cost.
  await sleep(window / 2);
  const before = memoryMegabytes(gate.pid);
  const answers: Promise<string>[] = [];
  let open = 0;
  await inParallel(count, 50, async () => {
    const socket = connect(Number(new URL(gate.url).port), '127.0.0.1').setEncoding('latin1');
    rig.atEnd(() => socket.destroy());
    socket.write(`GET / HTTP/1.1\r\nHost: soak.test\r\nUser-Agent: ${BAIDU}\r\nX-Forwarded-For: ${IMPOSTOR}\r\n\r\n`);
    let answer = '';
    socket.on('data', (text) => {
      answer += text;
    });
    answers.push(new Promise((resolve) => socket.on('close', () => resolve(answer))));
    await once(socket, 'data');
    if (!isWholeRefusal(answer)) open++;
  });

  const used = cpuMicroseconds(gate.pid);
  await sleep(window);
  const share = (cpuMicroseconds(gate.pid) - used) / (window * 10);
  const each = ((memoryMegabytes(gate.pid) - before) * 1024) / count;
  const statuses = [await gate.visit(BAIDU, IMPOSTOR), await gate.visit(BROWSER, IMPOSTOR)].join(', ');
  process.kill(gate.pid, 'SIGTERM');
  const cut = (await Promise.all(answers)).filter((answer) => !isWholeRefusal(answer)).length;

  return [
    { what: 'connections held', measured: open, met: open === count },
    { what: 'one more impostor, and a person', measured: statuses, met: statuses === '403, 200' },
    none('refusals cut short by SIGTERM', cut),
    { what: 'share of a core', measured: `${share.toFixed(1)}%`, met: share < 5, figure: true },
    { what: 'memory for each', measured: `${each.toFixed(1)} KB`, met: each < 20, figure: true },
  ];
};
