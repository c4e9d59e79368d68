import type * as esm from '../dist/adapters/express.js' with { 'resolution-mode': 'import' };

declare function spidergate(options?: esm.GateOptions): esm.Middleware;

declare namespace spidergate {
  export type GateOptions = esm.GateOptions;
  export type Middleware = esm.Middleware;
  export type UpgradeListener = esm.UpgradeListener;
  export type Verdict = esm.Verdict;
  export const spidergate: typeof esm.spidergate;
  export { spidergate as default };
}

export = spidergate;
