import { ok } from 'node:assert';
import type { Reading } from '../../src/audit/formats/entry.ts';
import { LogReader } from '../../src/audit/formats/line-reader.ts';
import { formatReader } from '../../src/audit/formats/log-format.ts';
import { parseAddress } from '../../src/net/address.ts';
import { MAX_LINE_BYTES } from '../../src/text.ts';
import type { Target } from './mutator.ts';

const TIME = '17/May/2015:10:05:03 +0800';
const COMBINED = `192.0.2.1 - - [${TIME}] "GET /a?b HTTP/1.1" 200 512 "-" "Baiduspider/2.0 (x)"`;
const WORDS = [
  '] "',
  ' [',
  '" "',
  ', ',
  ' : ',
  ' - ',
  '\\x22',
  '\\"',
  '|',
  '{',
  '}',
  '[',
  'null',
  '1e999',
  ' HTTP/',
  '9',
];

function checkReading(reading: Reading): void {
  if (typeof reading === 'string') return;
  const { time, status, bytes, duration, peer, method, host, target } = reading;
  const counts = [time, status, bytes, duration].every((number) => Number.isFinite(number) && number >= 0);
  ok(counts, 'a number is negative or not finite');
  ok(peer === undefined || parseAddress(peer), 'the peer is no address');
  const texts = [method, host, target, reading.header?.('x-real-ip') ?? ''];
  ok(new Set(texts.map((text) => typeof text)).size === 1, 'a text is not a string');
}

const logs: Target = {
  seeds: [
    COMBINED,
    `${COMBINED} "198.51.100.7, 10.0.0.1" rt=0.1`,
    `a.example:80 198.51.100.7, ${COMBINED}`,
    JSON.stringify({ log: `${COMBINED}\n`, stream: 'stdout' }),
    '{"ts":1431857103.5,"request":{"remote_ip":"::1","uri":"/","headers":{"User-Agent":["a"]}},"duration":0.1,"size":1}',
    '{"msg":"visit","time":"2015-05-17T10:05:03Z","address":"192.0.2.1","path":"/","userAgent":"a"}',
    '{"remote_addr":"192.0.2.1:80","msec":"1431857103.1","request":"GET http://a/b HTTP/1.1","request_time":1e3,"ua":"a"}',
    '#Fields: date time c-ip cs-uri-stem cs(User-Agent) time-taken\n2015-05-17 10:05:03 192.0.2.1 / a+b 15',
  ],
  words: WORDS,
  longest: MAX_LINE_BYTES,
  check(input) {
    const reader = new LogReader();
    for (const line of input.split('\n')) checkReading(reader.read(line));
  },
};

const readers = [
  '$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent "$http_referer" "$http_user_agent"',
  '$remote_addr $http_x_forwarded_for $upstream_addr $upstream_status [$time_local] $request $http_user_agent $status "$host"',
  '$remote_addr|$time_iso8601|$host$uri$is_args$args|$http_user_agent|$status|$request_time',
].map(formatReader);

const formats: Target = {
  seeds: [
    COMBINED,
    `192.0.2.1 10.0.0.1, 10.0.0.2 a:80, b:80 : c:80 502, 200 [${TIME}] GET / HTTP/1.1 a (b, c) 200 "a.example"`,
    '192.0.2.1|2015-05-17T10:05:03+08:00|a.example/a?b|a b|200|0.1',
  ],
  words: WORDS,
  longest: MAX_LINE_BYTES,
  check(input) {
    for (const read of readers) checkReading(read(input));
  },
};

export const LOG_TARGETS = { logs, formats };
