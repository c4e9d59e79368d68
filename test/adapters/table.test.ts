import { describe } from 'vitest';
import { startGate } from '../support/site.ts';
import { ADAPTERS } from './apps.ts';
import { adapterCases, FEATURES } from './table.ts';

const { createGate, ...apps } = ADAPTERS;

describe('the server', () =>
  adapterCases((policy, handler) => startGate(policy, { handler, dns: { address: policy.dns.servers[0] } })));
describe.each(Object.entries(apps))('%s', (_, start) => adapterCases(start));
describe('createGate', () =>
  adapterCases(
    createGate,
    FEATURES.filter((feature) => feature !== 'ruleUpstream' && feature !== 'rawRequest'),
  ));
