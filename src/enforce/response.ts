import { type ServerResponse, STATUS_CODES } from 'node:http';

/** The headers of every answer that the gate writes, as a flat list. No cache may keep one for the next visitor. */
export const OWN_HEADERS: readonly string[] = [
  'Content-Type',
  'text/plain; charset=utf-8',
  'Cache-Control',
  'no-store',
  'X-Content-Type-Options',
  'nosniff',
];

/** Answers in the origin's place. `headers` is a flat list of names and values. */
export function answer(response: ServerResponse, status: number, text: string, headers: readonly string[] = []): void {
  const length = String(Buffer.byteLength(text));
  response.writeHead(status, STATUS_CODES[status], [...OWN_HEADERS, ...headers, 'Content-Length', length]);
  response.end(text);
}
