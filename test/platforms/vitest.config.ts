import { fileURLToPath } from 'node:url'
import { defineConfig } from 'vitest/config'
import base from '../../vitest.config.js'

// The tests of processes, terminals and keepers, which `as` runs on its likeness of each system.
export default defineConfig({
  ...base,
  root: fileURLToPath(new URL('../..', import.meta.url)),
  test: {
    ...base.test,
    include: [
      'test/platforms/likeness.test.ts',
      'test/adapters/producers/shell/!(crashes|exit-code|membership|new-processes|resumed|silent-fifo).test.ts',
      'test/adapters/hosts/tools/terminal.test.ts',
    ],
  },
})
