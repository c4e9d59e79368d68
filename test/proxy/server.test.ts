import { startGate } from '../support/site.ts';
import { forwardingCases } from './cases.ts';

forwardingCases(startGate);
