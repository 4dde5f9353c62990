import fc from 'fast-check'
import { expect, test } from 'vitest'
import { createJobRegistry } from 'xstate-jobs'
import { propertySettings, propertyTimeoutMs } from '../settings.js'
import { programs } from './commands.js'
import { createModel } from './model.js'
import { play } from './play.js'

test(
  'any sequence of calls gives what the model gives, and disposal leaves no timer, record or pending promise',
  async () => {
    const agrees = fc.asyncProperty(programs, async (program) => {
      const expected = await play(createModel, program)
      const actual = await play(createJobRegistry, program)
      for (const [tick, seen] of actual.entries()) expect(seen, `tick ${tick}`).toEqual(expected[tick])

      const { timers, owners, lists, promises } = actual.at(-1)
      expect({ timers, owners, records: lists.flat() }).toEqual({ timers: 0, owners: [], records: [] })
      expect(promises).not.toContain('pending')
    })
    await fc.assert(agrees, propertySettings(200))
  },
  propertyTimeoutMs,
)

test('the generated programs reach every refusal and every status', async () => {
  let seen = ''
  for (const program of fc.sample(programs, { seed: 1, numRuns: 100 })) {
    seen += JSON.stringify(await play(createModel, program))
  }
  const wanted = [
    ['closed', 'no-controller', 'invalid-job', 'stale-owner', 'limit-reached'],
    ['unknown-job', 'foreign-job', 'invalid-argument', 'wait-aborted', 'run threw', 'cancel threw'],
    ['running', 'stopping', 'completed', 'killed', 'failed', 'already-finished'],
    ['work may be orphaned', 'timed out after 20 ms'],
  ].flat()
  expect(wanted.filter((word) => !seen.includes(`"${word}"`))).toEqual([])
})
