import { describe } from 'vitest';
import { startGate } from '../support/site.ts';
import { DOORS } from './apps.ts';
import { doorCases, FEATURES } from './table.ts';

const { createGate, ...apps } = DOORS;

describe('the server', () =>
  doorCases((policy, handler) => startGate(policy, { handler, dns: { address: policy.dns.servers[0] } })));
describe.each(Object.entries(apps))('%s', (_, start) => doorCases(start));
describe('createGate', () =>
  doorCases(
    createGate,
    FEATURES.filter((feature) => feature !== 'ruleUpstream' && feature !== 'rawRequest'),
  ));
