import { fileURLToPath } from 'node:url'
import { defineConfig } from 'vitest/config'
import base from '../../vitest.config.js'

export default defineConfig({
  ...base,
  root: fileURLToPath(new URL('../..', import.meta.url)),
  test: {
    include: ['test/real/**/*.test.ts'],
    exclude: ['**/node_modules/**'],
    setupFiles: ['test/support/no-credentials.ts'],
    testTimeout: 120_000,
    // A scratch home with a set-up in it has thousands of files to remove.
    hookTimeout: 60_000,
    // A core for each file: they run large programs, which miss their own start-up limits on a crowded machine.
    maxWorkers: '100%',
  },
})
