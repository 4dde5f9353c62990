import { expect, test } from 'vitest'
import { createActor, createMachine } from 'xstate'
import { createFakeJob, createVirtualClock } from 'xstate-jobs/testing'
import { setUp } from '../../support/core.js'

test('timers fire in order at their own time, also those that a promise sets on the way', async () => {
  const clock = createVirtualClock(100)
  const fired = []
  const set = (name, ms) => clock.setTimeout(() => fired.push(`${name} ${clock.now()}`), ms)
  set('b', 20)
  set('c', 20)
  set('beyond', 31)
  clock.clearTimeout(set('cleared', 1))
  clock.setTimeout(() => void Promise.resolve().then(() => set('a', 5)), 10)
  await clock.advance(30)
  expect([fired, clock.now(), clock.pendingTimers]).toEqual([['a 115', 'b 120', 'c 120'], 130, 1])
})

test.each([-1, NaN, Infinity])('advancing by %d is refused', async (ms) => {
  await expect(createVirtualClock().advance(ms)).rejects.toThrow('invalid advance')
})

test('it drives a registry', async () => {
  const clock = createVirtualClock()
  const { jobs } = setUp({ clock })
  const id = jobs.start(createFakeJob({ timeoutMs: 60_000 }))
  await clock.advance(90_000)
  expect(jobs.get(id)).toMatchObject({ status: 'killed', finishedAt: 60_000 })
  expect(clock.pendingTimers).toBe(0)
})

test('it drives an XState actor', async () => {
  const clock = createVirtualClock()
  const machine = createMachine({ initial: 'a', states: { a: { after: { 500: 'b' } }, b: {} } })
  const actor = createActor(machine, { clock }).start()
  await clock.advance(499)
  expect(actor.getSnapshot().value).toBe('a')
  await clock.advance(1)
  expect(actor.getSnapshot().value).toBe('b')
})
