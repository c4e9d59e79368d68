import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { eventually, offline, send, startCli, startDns, tempDir } from '../support/site.ts';
import { dial, get, rawOrigin } from '../support/wire.ts';

async function serve(policy) {
  const dns = await startDns();
  const file = join(tempDir(), 'spidergate.yaml');
  const write = (each) => writeFileSync(file, JSON.stringify(offline(dns, each)));
  write(policy);
  const cli = startCli(['--config', file]);
  const says = (text) => eventually(() => expect(cli.output.stdout, cli.output.stderr).toContain(text));
  await says('"listening"');
  return { ...cli, file, write, says, url: /"url":"(.*?)"/.exec(cli.output.stdout)[1] };
}

it('keeps its policy while the file is gone, and reloads when it is back', async () => {
  const upstream = (await rawOrigin()).url;
  const gate = await serve({ upstream, rules: [{ action: 'deny' }] });
  rmSync(gate.file);
  await gate.says('policy not reloaded');
  expect((await send(gate.url)).status).toBe(403);
  gate.write({ upstream });
  await gate.says('policy reloaded');
  expect((await send(gate.url)).status).toBe(200);
});

it('ends at once on a second Ctrl-C', async () => {
  const origin = await rawOrigin(() => {});
  const gate = await serve({ upstream: origin.url, timeouts: { drain: '1h' } });
  dial(gate.url, get());
  await origin.asked();
  gate.child.kill('SIGINT');
  await gate.says('"stopping"');
  gate.child.kill('SIGINT');
  await gate.done;
  expect(gate.child.signalCode).toBe('SIGINT');
});
