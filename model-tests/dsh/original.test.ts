import fc from 'fast-check'
import { afterEach, expect, test, vi } from 'vitest'
import { startHarness } from '../../test/adapters/hosts/dsh/harness.js'
import { flush } from '../../test/support/core.js'
import { propertySettings, propertyTimeoutMs } from '../settings.js'
import { sequences } from './calls.js'
import { refusalOf, World } from './world.js'

afterEach(() => vi.useRealTimers())

test(
  'the plugin answers, refuses and announces as dsh-jobs-local does',
  { timeout: propertyTimeoutMs },
  async () => {
    let everything = ''
    await fc.assert(
      fc.asyncProperty(sequences, async (sequence) => {
        const expected = await play('original', sequence)
        const actual = await play('ours', sequence)
        for (const [index, step] of expected.entries()) expect(actual[index]).toStrictEqual(step)
        if (everything.length < 2e7) everything += JSON.stringify(expected)
      }),
      propertySettings(100),
    )
    const reached = [
      'no job controller',
      'registered agent',
      'limit reached',
      'another session',
      'wait aborted',
      'already-finished',
      'owner disposed',
      'jobs service disposed',
      '"done"',
    ]
    expect(reached.filter((words) => !everything.includes(words))).toEqual([])
  },
)

async function play(implementation, { limit, controller, calls }) {
  vi.useFakeTimers({ now: 0, toFake: ['setTimeout', 'clearTimeout', 'Date'] })
  const harness = await startHarness(implementation, { maxConcurrentJobsPerOwner: limit })
  const world = new World(harness)
  await flush()
  if (controller)
    world.register({ method: 'attachController', place: controller === 'in a scope' ? 0 : undefined })
  world.register({ method: 'onJobDone' })
  world.register({ method: 'onJobsChanged' })

  const steps = []
  for (const call of calls) {
    const result = attempt(() => world[call.type](call))
    const heardAtOnce = world.heard.splice(0)
    await flush()
    const lists = [undefined, ...world.agents].map((entry) => world.list(entry?.agent))
    steps.push({
      call,
      result,
      heardAtOnce,
      heardLater: world.heard.splice(0),
      waits: [...world.answers],
      lists,
    })
  }

  const unloaded = harness.unload()
  await flush()
  for (const work of world.work) work.end({ status: 'killed' })
  await unloaded
  await flush()
  // Only the original cancels again what an agent's disposal has cancelled already.
  const leaving = world.agents.filter((entry) => entry.leaving).map(({ agent }) => world.nameOf(agent))
  const heard = world.heard.filter(
    ({ cancel, owner }) => !(implementation === 'original' && cancel && leaving.includes(owner)),
  )
  steps.push({
    ...byOwner(heard),
    waits: world.answers,
    left: world.list(),
    warnings: harness.warnings,
  })
  await harness.stop()
  vi.useRealTimers()
  return steps
}

function attempt(call) {
  try {
    return call()
  } catch (error) {
    return refusalOf(error)
  }
}

/** Ours unloads owner by owner, so the order is compared within each owner, and of cancels and endings only. */
function byOwner(heard) {
  const owners = {}
  for (const entry of heard) if (entry.cancel || entry.done) (owners[entry.owner] ??= []).push(entry)
  return owners
}
