import { expect, test } from 'vitest'
import { setUp } from '../../support/core.js'
import { begin } from './support.js'

/** How many items of any Map, Set or array are iterated over during `work`. */
async function countSteps(work) {
  let steps = 0
  const prototypes = [new Map().keys(), new Set().keys(), [].keys()].map((iterator) =>
    Object.getPrototypeOf(iterator),
  )
  const originals = prototypes.map(({ next }) => next)
  prototypes.forEach((prototype, index) => {
    prototype.next = function () {
      steps++
      return originals[index].call(this)
    }
  })
  try {
    await work()
  } finally {
    prototypes.forEach((prototype, index) => (prototype.next = originals[index]))
  }
  return steps
}

async function stepsBeside(crowd) {
  const { jobs, owner } = setUp({ clock: { setTimeout() {}, clearTimeout() {} } })
  for (let n = 0; n < crowd; n++) {
    const other = jobs.createOwner(`other-${n}`)
    jobs.onJobDone(() => {}, other)
    begin(jobs, other)
    await begin(jobs, owner).settle()
  }
  // Only promises are awaited, so that nothing of the test runner's is counted.
  const cycle = async (holder) => {
    const { id } = begin(jobs, holder, { hooks: { done: Promise.resolve({ status: 'killed' }) } })
    jobs.kill(id, holder)
    await jobs.wait(id, 10, holder)
    jobs.read(id, holder)
  }
  await cycle(owner)
  return countSteps(async () => {
    await cycle(owner)
    const visitor = jobs.createOwner('visitor')
    await cycle(visitor)
    jobs.list(visitor)
    await visitor.dispose()
  })
}

test("no operation walks over other owners' jobs or over finished records", async () => {
  // The first time, each of an owner's transitions is worked out.
  await stepsBeside(2)
  const few = await stepsBeside(2)
  expect(few).toBeGreaterThan(0)
  expect(await stepsBeside(400)).toBe(few)
})

test('no chart, which caches every event type it sees, sees one that names a job', async () => {
  const types = new Set()
  const { jobs } = setUp({
    inspect: ({ type, event }) => type === '@xstate.microstep' && types.add(event.type),
  })
  for (let n = 0; n < 3; n++) await begin(jobs).settle()
  expect(types).toEqual(new Set(['request.background', 'work.completed', 'job.ended']))
})
