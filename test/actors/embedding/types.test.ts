import { execa } from 'execa'
import { expect, test } from 'vitest'

test('the embeddings are fully typed under setup(), and kinds can be added by declaration merging', async () => {
  const cwd = new URL('types/', import.meta.url)
  const { stdout, exitCode } = await execa('tsc', ['-p', '.'], { cwd, preferLocal: true, reject: false })
  expect({ stdout, exitCode }).toEqual({ stdout: '', exitCode: 0 })
})
