import type { OwnResponse } from './model.ts';

/** A plain-text response of the gate's own. No cache may keep it for the next visitor. */
export function textResponse(status: number, body: string, headers?: OwnResponse['headers']): OwnResponse {
  return {
    status,
    body,
    headers: {
      'Content-Type': 'text/plain; charset=utf-8',
      'Cache-Control': 'no-store',
      'X-Content-Type-Options': 'nosniff',
      ...headers,
      'Content-Length': String(Buffer.byteLength(body)),
    },
  };
}
