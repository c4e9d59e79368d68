import { defineConfig } from 'vitest/config';

/** Many tests wait for another process, so every core gets a worker. */
export default defineConfig({
  test: { include: ['test/**/*.test.ts'], testTimeout: 30_000, hookTimeout: 60_000, maxWorkers: '100%' },
});
