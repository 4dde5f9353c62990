import { availableParallelism } from 'node:os'
import { fileURLToPath } from 'node:url'
import { defineConfig } from 'vitest/config'
import manifest from './package.json' with { type: 'json' }

// Tests import the public entries by name and get their source. Programs that tests spawn get dist/.
const entries = [
  ...Object.entries(manifest.exports).map(([entry, built]) => [manifest.name + entry.slice(1), built]),
  ...Object.entries(manifest.imports).flatMap(([name, built]) =>
    'browser' in built ? [[name, built.default]] : [],
  ),
]
const alias = entries.map(([name, built]) => ({
  find: new RegExp(`^${name}$`),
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
    isolate: false,
    setupFiles: ['test/support/fresh-file.ts'],
    // Many tests wait on real processes, and others use the cores meanwhile.
    maxWorkers: availableParallelism() + 2,
    // A guard against hangs. Some tests start several servers in turn.
    testTimeout: 60_000,
  },
})
