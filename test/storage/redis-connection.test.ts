import { expect, it, onTestFinished } from 'vitest';
import { freePort } from '../../bench/support/programs.ts';
import { certify } from '../support/certificate.ts';
import { describeWithPrograms } from '../support/needs.ts';
import { RedisServer } from '../support/redis.ts';
import { eventually, offline, startCli, startDns, tempDir } from '../support/site.ts';

const NAMES = new URL('../support/loopback-names.js', import.meta.url);

async function startRedis(flags) {
  const redis = await RedisServer.start(flags);
  onTestFinished(() => redis.close());
  return redis;
}

/** The command, since only a new process can be given a certificate authority and names of its own. */
async function expectToConnect(store, env = {}) {
  const cwd = tempDir({ 'spidergate.yaml': offline(await startDns(), { upstream: 'http://127.0.0.1:1', store }) });
  const { output } = startCli([], { cwd, env: { ...env, NODE_OPTIONS: `--import=${NAMES}` } });
  await eventually(() => expect(output.stdout).toContain('the store is'));
  expect(output.stdout).toContain('the store is connected');
}

describeWithPrograms(['redis-server', 'openssl'], 'the store', () => {
  it('is reached as a user who may not run INFO', async () => {
    const redis = await startRedis();
    await redis.call('ACL', 'SETUSER', 'gate', 'on', '>secret', '~spidergate:*', '+@all', '-@dangerous', '-cluster');
    await expectToConnect(`redis://gate:secret@127.0.0.1:${redis.port}`);
  });

  it('is reached by a name that has only an IPv6 address', async () => {
    const redis = await startRedis(() => ['--bind', '::1']);
    await expectToConnect(`redis://store.v6.test:${redis.port}`);
  });

  it.each(['hostname', 'ip'])('is reached as a TLS cluster whose nodes announce their %s', async (endpoint) => {
    const { cert, key } = certify('store.test', ['-nodes'], 'DNS:store.test,DNS:node.test');
    const port = await freePort();
    const flags = `--tls-port ${port} --tls-cert-file ${cert} --tls-key-file ${key} --tls-ca-cert-file ${cert}
      --tls-auth-clients no --tls-cluster yes --cluster-enabled yes --cluster-announce-ip 127.0.0.1
      --cluster-announce-hostname node.test --cluster-preferred-endpoint-type ${endpoint} --cluster-port`;
    const redis = await startRedis((_, spare) => [...flags.split(/\s+/), `${spare}`]);
    await redis.call('CLUSTER', 'ADDSLOTSRANGE', '0', '16383');
    await redis.call('ACL', 'SETUSER', 'gate', 'on', '>secret', '~*', '+@all', '-@dangerous');
    await eventually(async () => expect(await redis.call('CLUSTER', 'INFO')).toContain('cluster_state:ok'));
    await expectToConnect(`rediss://gate:secret@store.test:${port}`, { NODE_EXTRA_CA_CERTS: cert });
  });
});
