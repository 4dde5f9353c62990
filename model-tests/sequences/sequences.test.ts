import fc from 'fast-check'
import { expect, test } from 'vitest'
import { propertySettings, propertyTimeoutMs } from '../settings.js'
import { programs } from './commands.js'
import { model } from './model/index.js'
import { play } from './play.js'
import { product } from './product.js'

const quickRuns = 300

test(
  'any sequence of calls gives what the model gives, and disposal leaves no timer, record or pending promise',
  async () => {
    const agrees = fc.asyncProperty(programs, async (program) => {
      const expected = await play(model, program)
      const actual = await play(product, program)
      for (const [tick, seen] of actual.entries()) expect(seen, `tick ${tick}`).toEqual(expected[tick])

      const { timers, owners, lists, promises } = actual.at(-1)
      expect({ timers, owners, records: lists.flat() }).toEqual({ timers: 0, owners: [], records: [] })
      expect(promises).not.toContain('pending')
    })
    await fc.assert(agrees, propertySettings(quickRuns))
  },
  propertyTimeoutMs,
)

test('the generated programs reach every refusal, status and feature', async () => {
  let seen = ''
  for (const program of fc.sample(programs, { seed: 1, numRuns: quickRuns })) {
    seen += JSON.stringify(await play(model, program))
  }
  const wanted = [
    ['closed', 'no-controller', 'invalid-job', 'stale-owner', 'limit-reached'],
    ['unknown-job', 'foreign-job', 'invalid-argument', 'wait-aborted', 'run threw', 'cancel threw'],
    ['running', 'stopping', 'completed', 'killed', 'failed', 'already-finished'],
    ['work may be orphaned', 'timed out after 20 ms', 'lost in a restart', 'detach', 'unsupported'],
    ['parentId', 'foreground', 'output-1', 'woken', 'one\\n', 'the answer'],
    ['job.started', 'job.refused', 'job.done', 'job.detached'],
  ].flat()
  expect(wanted.filter((word) => !seen.includes(`"${word}"`))).toEqual([])
})
