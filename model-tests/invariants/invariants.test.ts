import fc from 'fast-check'
import { expect, test } from 'vitest'
import { createJobRegistry } from 'xstate-jobs'
import { propertySettings, propertyTimeoutMs } from '../settings.js'
import { play } from './play.js'
import { programs } from './programs.js'

const situations = [
  'a job with an outcome waits for its own jobs',
  'a job that waits is offered another outcome',
  ...['ended', 'detached', 'promoted', 'given up on'].map((what) => `a job with its own jobs is ${what}`),
  'a leftover ends with its share',
  'a job ends with a share above its own',
  'a share with a promise is disposed of',
  'a watch matches after the record has gone',
  'a wait reports an ending',
  'a wake succeeds after an eviction',
  'a wake fails after an eviction',
  'a notice counts a dropped ending',
  'a job is found again',
  'a later host tells of an ending',
  ...['stop', 'deadline', 'overdue', 'shutdown', 'work.failed', 'dispose'].map(
    (type) => `an actor is sent ${type}`,
  ),
  ...['a listener', 'run', 'cancel'].flatMap((place) =>
    ['start', 'kill', 'disposeOwner', 'sendToJob'].map((command) => `${command} from ${place}`),
  ),
  'start from a wake',
]

test(
  'in any program the first outcome is final, children end first, listeners hear one order, each ending is told once, nothing outlives its owner and view equals list',
  async () => {
    const met = new Set<string>()
    const holds = fc.asyncProperty(programs, async (program) => {
      expect(await play(program, met)).toEqual([])
    })
    await fc.assert(holds, propertySettings(150))

    await using registry = createJobRegistry()
    const unmet = [...situations, ...Object.keys(registry)].filter((each) => !met.has(each))
    expect(unmet, 'the programs reach each situation, and call each method').toEqual([])
  },
  propertyTimeoutMs,
)
