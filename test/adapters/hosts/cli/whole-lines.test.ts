import { expect, test } from 'vitest'
import { createOutputLog } from 'xstate-jobs'
import { wholeLines } from '../../../../adapters/hosts/cli/run/whole-lines.js'
import { handJob, setUp } from '../../../support/core.js'

test('output that the log dropped is marked, and the lines on either side are not glued', async () => {
  const { jobs, owner } = setUp()
  const log = createOutputLog({ memoryBytes: 16 })
  const id = jobs.start(handJob({ owner, hooks: { log } }).job)
  log.write(`a\nbb${'x'.repeat(100)}cc\nlast one\n`)
  const lines = []
  for await (const batch of wholeLines(jobs, id, owner)) if (lines.push(...batch) >= 5) break
  expect(lines).toEqual(['a', 'bb', '[… bytes 4 to 104 left out …]', 'cc', 'last one'])
})
