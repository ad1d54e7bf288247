import { availableParallelism } from 'node:os'
import { defineConfig } from 'vitest/config'

export default defineConfig({
  test: {
    // Much of the time is spent waiting for child processes, so even two cores are better used by three workers.
    maxWorkers: Math.max(3, availableParallelism() - 1),
    include: ['test/**/*.test.ts'],
    // A config that init wrote names a model. Only the tests of models may download one.
    env: { HF_HUB_OFFLINE: '1' },
    // Many tests start real processes, which is slow on a small, busy machine.
    testTimeout: 60_000,
    hookTimeout: 60_000,
    expect: { requireAssertions: true, poll: { timeout: 20_000 } },
  },
})
