import { fileURLToPath } from 'node:url'
import { defineConfig } from 'vitest/config'
import base from '../../../../../vitest.config.js'

const importer = fileURLToPath(import.meta.url)

// The agent's tests once more, with the AI SDK and its providers from this folder.
export default defineConfig({
  ...base,
  root: fileURLToPath(new URL('../../../../..', import.meta.url)),
  plugins: [
    {
      name: 'ai-7',
      enforce: 'pre',
      resolveId(id) {
        return /^(ai$|ai\/|@ai-sdk\/)/.test(id) ? this.resolve(id, importer) : null
      },
    },
  ],
  test: {
    ...base.test,
    include: ['test/adapters/hosts/agent/**/*.test.ts', 'model-tests/agent/sequences.test.ts'],
    env: { AI_MAJOR: '7', HOST_PRELOAD: new URL('preload.js', import.meta.url).href },
  },
})
