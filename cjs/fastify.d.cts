import type * as esm from '../dist/adapters/fastify.js' with { 'resolution-mode': 'import' };

declare function spidergate(...parameters: Parameters<typeof esm.spidergate>): Promise<void>;

declare namespace spidergate {
  export type GateOptions = esm.GateOptions;
  export type Verdict = esm.Verdict;
  export const spidergate: typeof esm.spidergate;
  export { spidergate as default };
}

export = spidergate;
