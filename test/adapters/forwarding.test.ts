import { describe } from 'vitest';
import { forwardingCases } from '../proxy/cases.ts';
import { ADAPTERS, EXPRESSES, REPLY_FROM_DIFFERS, startFastify } from './apps.ts';

describe('Fastify', () => forwardingCases((policy) => startFastify(policy), REPLY_FROM_DIFFERS));

describe.each(Object.keys(EXPRESSES))('%s', (name) => forwardingCases((policy) => ADAPTERS[name](policy)));
