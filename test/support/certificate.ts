import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { tempDir } from './site.ts';

/** A self-signed certificate. `altName` is what it is valid for. */
export function certify(name = 'site.example', extra = ['-nodes'], altName = 'IP:127.0.0.1') {
  const folder = tempDir();
  const files = { cert: join(folder, 'site.pem'), key: join(folder, 'site.key') };
  const options = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=${name} -addext subjectAltName=${altName}`;
  execFileSync('openssl', [...options.split(' '), ...extra, '-out', files.cert, '-keyout', files.key], {
    stdio: 'pipe',
  });
  return files;
}
