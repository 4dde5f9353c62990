import { once } from 'node:events'
import { get } from 'node:http'
import { text } from 'node:stream/consumers'
import { expect, test, vi } from 'vitest'
import { createOutputLog } from 'xstate-jobs'
import { handJob } from '../../../support/core.js'
import { watched } from './support.js'

test('a download that is not read holds up no job and reads little ahead, and is whole after the record has gone', async () => {
  const { url, jobs, owner, viewer } = await watched()
  const output = `${'x'.repeat(99)}\n`.repeat(300_000)
  const log = createOutputLog({ memoryBytes: 2 * output.length })
  log.write(output)
  const work = handJob({ owner, hooks: { log } })
  jobs.start(work.job)
  const [{ key }] = await viewer.list()
  const reads = vi.spyOn(log, 'bytes')
  const [response] = await once(get(`${url}download?job=${key}`), 'response')
  // A download takes a page in each turn of the event loop, and each of these questions takes several turns.
  for (let count = 0; count < 100; count++) await viewer.list()
  expect(reads.mock.lastCall[1]).toBeLessThan(output.length / 2)
  reads.mockRestore()

  await work.settle()
  await owner.dispose()
  await viewer.untilStatuses('completed')
  expect((await text(response)) === output).toBe(true)
})
