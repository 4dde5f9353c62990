import { expect, test, vi } from 'vitest'
import { createMachine, sendTo, SimulatedClock, spawnChild } from 'xstate'
import { fromRegistry, registryOf } from 'xstate-jobs'
import { flush } from '../../support/core.js'
import { begin, refusal } from '../registry/support.js'
import { run } from './support.js'

function controlled(ref) {
  const jobs = registryOf(ref)
  jobs.attachController('test')
  return jobs
}

const invoke = { id: 'jobs', systemId: 'jobs', src: fromRegistry({ maxConcurrentJobsPerOwner: 1 }) }

test.each([
  ['invoked', { invoke }],
  ['spawned', { context: ({ spawn }) => ({ ref: spawn(invoke.src, { id: 'jobs', systemId: 'jobs' }) }) }],
])("a registry that is %s has the synchronous API, its options and its parent's clock", async (_, config) => {
  const clock = new SimulatedClock()
  const parent = run(createMachine(config), { clock })
  const jobs = controlled(parent.system.get('jobs'))
  expect(registryOf(parent.getSnapshot().children.jobs)).toBe(jobs)
  const { cancels, settle } = begin(jobs, undefined, { timeoutMs: 5 })
  expect(() => begin(jobs)).toThrow(refusal('limit-reached'))
  clock.increment(5)
  expect(cancels).toEqual(['timed out after 5 ms'])
  await settle()
})

test('two actors of the same logic share nothing', async () => {
  const [first, second] = [1, 2].map(() => controlled(run(createMachine({ invoke })).system.get('jobs')))
  await begin(first).settle()
  expect(second.list()).toEqual([])
})

test('close cancels the jobs, and onDone follows once they have ended', async () => {
  const parent = run(
    createMachine({
      initial: 'working',
      states: {
        working: {
          invoke: { ...invoke, onDone: 'closed' },
          on: { quit: { actions: sendTo('jobs', { type: 'close' }) } },
        },
        closed: {},
      },
    }),
  )
  const { cancels, settle } = begin(controlled(parent.system.get('jobs')))
  parent.send({ type: 'quit' })
  await flush()
  expect([cancels, parent.getSnapshot().value]).toEqual([['registry disposed'], 'working'])
  await settle({ status: 'killed' })
  expect(parent.getSnapshot().value).toBe('closed')
})

test.each([
  ['invokes', (start) => ({ invoke, entry: start })],
  ['spawns', (start) => ({ entry: [spawnChild(invoke.src, { systemId: 'jobs' }), start] })],
])('a start in the entry of the state that %s the registry is refused, with advice', (_, working) => {
  const error = vi.fn()
  const start = ({ system }) => begin(controlled(system.get('jobs')))
  const parent = run(
    createMachine({ initial: 'idle', states: { idle: { on: { go: 'working' } }, working: working(start) } }),
  )
  parent.subscribe({ error })
  parent.send({ type: 'go' })
  expect(error.mock.calls).toEqual([[refusal('not-started', 'in a state above')]])
})

test('registryOf refuses any other actor', () => {
  expect(() => registryOf(run(createMachine({})))).toThrow(refusal('invalid-argument', 'fromRegistry()'))
})
