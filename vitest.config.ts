import { fileURLToPath } from 'node:url'
import { defineConfig } from 'vitest/config'
import manifest from './package.json' with { type: 'json' }

// Tests import the public entries by name and get their source. Programs that tests spawn get dist/.
const alias = Object.entries(manifest.exports).map(([entry, built]) => ({
  find: new RegExp(`^${manifest.name}${entry.slice(1)}$`),
  replacement: fileURLToPath(new URL(built.replace('/dist/', '/').replace(/\.js$/, '.ts'), import.meta.url)),
}))

export default defineConfig({
  resolve: { alias },
  test: {
    include: ['test/**/*.test.ts', 'model-tests/**/*.test.ts'],
    exclude: ['test/real/**', '**/node_modules/**'],
    // For the tests of what memory is kept. V8's background compiler holds a closure while it works on it, so a
    // collection at that moment spares garbage.
    execArgv: ['--expose-gc', '--no-concurrent-recompilation'],
    // Most tests wait on real processes, so no core is kept back.
    maxWorkers: '100%',
    // A guard against hangs. Some tests start several servers in turn.
    testTimeout: 60_000,
  },
})
