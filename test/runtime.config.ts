import { fileURLToPath } from 'node:url'
import { defineConfig } from 'vitest/config'
import base from '../vitest.config.js'

// The tests whose result can differ between versions of Node.
const files = [
  // Child processes, pipes, signals and sockets.
  'adapters/producers/shell/!(crashes|as-typed|exit-code|membership)',
  'adapters/producers/subagent/{acp,programs}',
  'adapters/hosts/cli/{run,stopping,terminal}',
  'adapters/hosts/mcp/{stopping,transport}',
  'adapters/hosts/inspector/server',
  'adapters/hosts/tools/ports',
  // The sandbox of scripts, files, and a native module.
  'adapters/producers/workflow/{script,limits}',
  'adapters/output-files',
  'adapters/stores/sqlite/{damage,format-1,output}',
  // Uncaught errors, decoding, and the loading of every entry.
  'actors/embedding/endings',
  'adapters/testing/{catalogue,runners}',
  'actors/output/{log,reads}',
  'architecture/loaded-modules',
  'docs/examples',
]

export default defineConfig({
  ...base,
  root: fileURLToPath(new URL('..', import.meta.url)),
  test: { ...base.test, include: files.map((file) => `test/${file}.test.ts`) },
})
