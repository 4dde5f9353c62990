import { fileURLToPath } from 'node:url'
import { execa } from 'execa'
import { describe, expect, test, vi } from 'vitest'
import { createActor, createMachine, forwardTo, fromCallback } from 'xstate'
import { fromJob, fromOwner, fromRegistry, registryOf } from 'xstate-jobs'
import { flush, handJob, setUp } from '../../support/core.js'
import { throwing } from '../registry/support.js'
import { run } from './support.js'

const boom = new Error('boom')

/** Each gives the logic to invoke, and what makes its actor start the job. */
const embeddings = Object.entries({
  fromRegistry: (job) => [
    fromRegistry(),
    (ref) => (registryOf(ref).attachController('test'), registryOf(ref).start(job)),
  ],
  fromOwner: (job) => [fromOwner(setUp().jobs), (ref) => ref.send({ type: 'job.start', job })],
  'fromJob in its own registry': (job) => [fromJob(() => job)],
  'fromJob in a shared registry': (job) => [fromJob(() => job, { registry: setUp().jobs })],
  'fromJob under a given owner': (job) => {
    const { jobs, owner } = setUp()
    return [fromJob(() => ({ ...job, owner }), { registry: jobs })]
  },
})

function parentOf(src) {
  return createMachine({
    initial: 'working',
    states: {
      working: {
        invoke: [
          { src, systemId: 'subject', onDone: 'finished' },
          { id: 'sibling', src: fromCallback(({ receive }) => receive(throwing(boom))) },
        ],
        on: {
          leave: 'idle',
          finish: 'finished',
          throw: { actions: throwing(boom) },
          'child-error': { actions: forwardTo('sibling') },
        },
      },
      idle: {},
      finished: { type: 'final' },
    },
  })
}

const grandparentOf = (parent) =>
  createMachine({
    invoke: { id: 'parent', src: parent },
    on: {
      'throw-above': { actions: throwing(boom) },
      '*': { guard: ({ event }) => !event.type.startsWith('xstate.'), actions: forwardTo('parent') },
    },
  })

const endings = [
  ['leave', 0],
  ['finish', 0],
  ['stop', 0],
  ['throw', 1],
  ['child-error', 1],
]
const cases = [
  ...endings.map((ending) => ['a root', ...ending]),
  ...[...endings, ['throw-above', 1]].map((ending) => ['a nested', ...ending]),
]

describe.each(embeddings)('%s', (_, embed) => {
  test.each(cases)(
    'when %s parent ends by %s, the job is cancelled once and %i crash surfaces',
    async (depth, type, crashes) => {
      const { job, cancels, settle } = handJob()
      const [src, start] = embed(job)
      const root = run(depth === 'a root' ? parentOf(src) : grandparentOf(parentOf(src)))
      const error = vi.fn()
      root.subscribe({ error })
      start?.(root.system.get('subject'))
      expect(cancels).toEqual([])
      if (type === 'stop') root.stop()
      else root.send({ type })
      // A crash is found a microtask later.
      if (type.startsWith('throw')) await Promise.resolve()
      expect(cancels).toHaveLength(1)
      await settle({ status: 'killed' })
      await flush()
      expect(cancels).toHaveLength(1)
      expect(error.mock.calls).toEqual(Array.from({ length: crashes }, () => [boom]))
    },
  )
})

test.each(['stops', 'crashes'])('a job is cancelled if its parent %s while it is starting', async (how) => {
  const { job, cancels, settle } = handJob()
  const declare = () => ({
    ...job,
    run: () => (how === 'stops' ? root.stop() : root.send({ type: 'throw' }), job.run()),
  })
  const inner = createMachine({
    initial: 'idle',
    states: { idle: { on: { go: 'working' } }, working: { invoke: { src: fromJob(declare) } } },
  })
  const root = createActor(
    createMachine({ invoke: { systemId: 'inner', src: inner }, on: { throw: { actions: throwing(boom) } } }),
  )
  root.subscribe({ error() {} })
  root.start().system.get('inner').send({ type: 'go' })
  expect(cancels).toHaveLength(1)
  await settle({ status: 'killed' })
})

test.each([
  ['nobody', 1],
  ['subscriber', 1],
  ['error-observer', 0],
  ['waitFor', 0],
])('in a real process, a crash that %s watches is uncaught %i time(s)', async (watcher, uncaught) => {
  const program = fileURLToPath(new URL('crash.fixture.mjs', import.meta.url))
  const { stdout, stderr } = await execa(process.execPath, [program, watcher], { extendEnv: false })
  expect(stderr).toBe('')
  const outcome = { cancels: 1, uncaught, handled: 1 - uncaught }
  expect(JSON.parse(stdout)).toEqual(Array.from({ length: 9 }, () => outcome))
})
