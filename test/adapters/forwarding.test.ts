import { describe } from 'vitest';
import { forwardingCases } from '../proxy/cases.ts';
import { ADAPTERS, EXPRESSES, startFastify } from './apps.ts';

// What these cases cover beyond the difference is in fastify-forwarding.test.ts.
describe('Fastify', () =>
  forwardingCases((policy) => startFastify(policy), {
    'keeps GBK and broken escapes': "Fastify's router answers 400 to a path that is not UTF-8",
    'adds no header of its own, and keeps the reason phrase': 'a reply has its names in lower case, and a Date',
    "marks the answer of a rule's own upstream private": 'a reply has its names in lower case',
  }));

describe.each(Object.keys(EXPRESSES))('%s', (name) => forwardingCases((policy) => ADAPTERS[name](policy)));
