import { constants, createHash, generateKeyPairSync, sign } from 'node:crypto';
import { startOrigin } from '../support/site.ts';

/** A vendor's server, whose answer a test may change. It knows ETags, and while `silent` never answers. */
export async function startVendor(body) {
  const vendor = { body, status: 200, silent: false, answers: [] };
  const server = await startOrigin((request, response) => {
    if (vendor.silent) return;
    const text = typeof vendor.body === 'string' ? vendor.body : JSON.stringify(vendor.body);
    const etag = `"${createHash('sha1').update(text).digest('hex')}"`;
    const status = vendor.status === 200 && request.headers['if-none-match'] === etag ? 304 : vendor.status;
    vendor.answers.push(status);
    response.writeHead(status, { etag }).end(text);
  });
  return Object.assign(vendor, { url: server.url, seen: server.seen });
}

/** Signs as an agent would. `components` maps each identifier, as written, to its value. */
export function newSigner(type = 'ed25519', modulusLength = 2048) {
  const { publicKey, privateKey } = generateKeyPairSync(type, { modulusLength });
  const jwk = publicKey.export({ format: 'jwk' });
  const thumbprint = createHash('sha256')
    .update(JSON.stringify(jwk, Object.keys(jwk).sort()))
    .digest('base64url');
  const headers = (components, changes = {}) => {
    const created = Math.floor(Date.now() / 1000);
    const parameters = Object.entries({
      created,
      expires: created + 60,
      keyid: thumbprint,
      tag: 'web-bot-auth',
      ...changes,
    })
      .filter(([, value]) => value !== undefined)
      .map(([name, value]) => `;${name}=${JSON.stringify(value)}`);
    const input = `(${Object.keys(components).join(' ')})${parameters.join('')}`;
    const base = Object.entries({ ...components, '"@signature-params"': input }).map((line) => line.join(': '));
    const key = { key: privateKey, padding: constants.RSA_PKCS1_PSS_PADDING, saltLength: 64 };
    const bytes = sign(
      type === 'rsa' ? 'sha512' : null,
      Buffer.from(base.join('\n')),
      type === 'rsa' ? key : privateKey,
    );
    return { 'signature-input': `sig1=${input}`, signature: `sig1=:${bytes.toString('base64')}:` };
  };
  /** The usual signature, for example.com. */
  const forAgent = (agent, changes = {}, more = {}) => ({
    'signature-agent': `sig1="${agent}"`,
    ...headers({ '"@authority"': 'example.com', '"signature-agent";key="sig1"': `"${agent}"`, ...more }, changes),
  });
  return { jwk, headers, forAgent };
}

export const visitWith = (headers, changes = {}) => ({
  peer: '127.0.0.1',
  method: 'GET',
  target: '/path/to/resource',
  host: 'example.com',
  userAgent: '',
  secure: false,
  header: (name) => (Object.hasOwn(headers, name) ? headers[name] : undefined),
  ...changes,
});
