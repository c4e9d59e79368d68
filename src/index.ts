export type { GateOptions } from './adapters/app/options.ts';
export { createGate, type Judgement, type Spidergate, type VisitInput } from './adapters/fetch.ts';
export type { Handler } from './adapters/fetch-transport.ts';
export { PolicyError, type Problem } from './config/problems.ts';
export type { PolicyInput } from './config/schema.ts';
export type { Identity, Kind, Logger, Verdict } from './model.ts';
export { REASONS, type Reason } from './reasons.ts';
export { parseRobots, type Robots } from './robots/robots.ts';
export type { Action } from './rules/actions.ts';
