import { createPrivateKey, X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createSecureContext } from 'node:tls';

export interface Certificate {
  readonly cert: Buffer;
  readonly key: Buffer;
}

function attempt<T>(problem: string, step: () => T): T {
  try {
    return step();
  } catch (cause) {
    const { code, message } = cause as NodeJS.ErrnoException;
    throw new Error(`${problem} (${code ?? message})`, { cause });
  }
}

/** Reads and checks the files of a policy's `tls`. Throws an error that names the file and the cause. */
export function readCertificate(files: { readonly cert: string; readonly key: string }): Certificate {
  const cert = attempt(`tls.cert: cannot read ${files.cert}`, () => readFileSync(files.cert));
  const key = attempt(`tls.key: cannot read ${files.key}`, () => readFileSync(files.key));
  const leaf = attempt(`tls.cert: ${files.cert} holds no usable certificate in PEM form`, () => {
    createSecureContext({ cert });
    return new X509Certificate(cert);
  });
  const secret = attempt(`tls.key: ${files.key} holds no private key in PEM form without a passphrase`, () =>
    createPrivateKey(key),
  );
  if (!leaf.checkPrivateKey(secret)) {
    throw new Error(`tls.key: ${files.key} is not the key of the first certificate in ${files.cert}`);
  }
  return { cert, key };
}
