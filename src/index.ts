export type { GateOptions } from './adapters/app/options.ts';
export type { Handler } from './adapters/fetch/fetch-passage.ts';
export type { VisitInput } from './adapters/fetch/visit.ts';
export { createGate, type Judgement, type Spidergate } from './adapters/fetch.ts';
export { PolicyError, type Problem } from './config/problems.ts';
export type { PolicyInput } from './config/schema.ts';
export { type Action, type Identity, type Kind, type Logger, REASONS, type Reason, type Verdict } from './model.ts';
export { parseRobots, type Robots } from './robots/robots.ts';
