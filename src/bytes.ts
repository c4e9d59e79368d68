/** Node hands over targets and headers with one character per byte, so patterns are compared in that form too. */

export function isAscii(text: string): boolean {
  return Buffer.byteLength(text) === text.length;
}

export function toBytes(text: string): string {
  return isAscii(text) ? text : Buffer.from(text).toString('latin1');
}

export function fromBytes(bytes: string): string {
  return isAscii(bytes) ? bytes : Buffer.from(bytes, 'latin1').toString();
}
