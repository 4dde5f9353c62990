import { join } from 'node:path'
import { expect, test } from 'vitest'
import { createActor, createMachine, forwardTo, sendTo, toPromise } from 'xstate'
import { fromRegistry } from 'xstate-jobs'
import { createAgent, fromAgent, openSessionLog } from 'xstate-jobs/agent'
import { eventually, processesIn, scratchDirectory } from '../../../support/processes.js'
import { bash, never } from './model.js'
import { background, surroundings } from './support.js'

/** A user's machine with its own registry, which says `Go` to its agent and keeps what it is sent. */
function app(options) {
  const heard = []
  const hear = { actions: ({ event }) => void heard.push(event) }
  const crash = () => {
    throw new Error('crashed')
  }
  const machine = createMachine({
    invoke: { src: fromRegistry(), systemId: 'jobs' },
    initial: 'chatting',
    states: {
      chatting: {
        invoke: {
          id: 'agent',
          src: fromAgent({ ...options, jobs: ({ system }) => system.get('jobs') }),
          onDone: 'over',
          onError: { target: 'away', ...hear },
        },
        on: {
          'user.message': { actions: forwardTo('agent') },
          'goal.set': { actions: forwardTo('agent') },
          'turn.ended': hear,
          'goal.changed': hear,
          quit: { actions: sendTo('agent', { type: 'close' }) },
          leave: 'away',
          restart: { target: 'chatting', reenter: true },
          crash: { actions: crash },
        },
      },
      away: { on: { return: 'chatting' } },
      over: { type: 'final' },
    },
  })
  const start = (snapshot?) => {
    const actor = createActor(machine, { snapshot })
    const ended = toPromise(actor).catch((error) => error)
    actor.start().send({ type: 'user.message', text: 'Go' })
    return { actor, ended }
  }
  return { start, heard, hears: (count) => eventually(() => heard.length).toBe(count) }
}

test('a parent hears of turns and goals, and its onDone comes when the jobs have gone', async () => {
  const { options, cwd } = await surroundings([background('sleep 300'), 'Started.'])
  const { start, heard, hears } = app({ ...options, maxRounds: 1 })
  const { actor, ended } = start()
  await hears(1)
  expect(heard).toEqual([{ type: 'turn.ended', reason: 'answered', text: 'Started.', from: 'agent' }])
  actor.send({ type: 'goal.set', objective: 'Ship it' })
  await hears(4)
  expect(heard.slice(1).map(({ status, reason }) => status ?? reason)).toEqual([
    'active',
    'answered',
    'paused',
  ])
  actor.send({ type: 'quit' })
  await ended
  expect(processesIn(cwd)).toEqual([])
})

test.each([
  ['leaves the state', (actor) => actor.send({ type: 'leave' })],
  ['stops', (actor) => actor.stop()],
  ['crashes', (actor) => actor.send({ type: 'crash' })],
])('when the parent %s, the request and the jobs end', async (_, end) => {
  const { options, cwd, requests, requested, exists } = await surroundings([
    background('touch a; sleep 300'),
    never,
  ])
  const { actor } = app(options).start()
  await requested(2)
  await eventually(() => exists('a')).toBe(true)
  end(actor)
  await requests[1].closed
  await eventually(() => processesIn(cwd)).toEqual([])
  expect(requests).toHaveLength(2)
})

test.each([
  ['afresh without a file', () => undefined, ['Again']],
  ['from its file', () => join(scratchDirectory(), 'log.jsonl'), ['Go', 'ok', 'Again']],
])('each invocation begins %s', async (_, log, seen) => {
  const { options, requests } = await surroundings([])
  const { start, hears } = app({ ...options, log: log() })
  const { actor } = start()
  await hears(1)
  for (const type of ['leave', 'return', 'user.message']) actor.send({ type, text: 'Again' })
  await hears(2)
  expect(requests[1].messages.map(({ content }) => content)).toEqual(seen)
})

test('an agent that is replaced in mid-step hands its file to the next', async () => {
  const { options, requests, exists } = await surroundings([bash('touch began; sleep 300')])
  const log = join(scratchDirectory(), 'log.jsonl')
  const { start, hears } = app({ ...options, log })
  const { actor } = start()
  await eventually(() => exists('began')).toBe(true)
  for (const type of ['restart', 'user.message']) actor.send({ type, text: 'Again' })
  await hears(1)
  expect(requests[1]).toMatchObject({ results: [expect.stringMatching(/^Interrupted/)], last: 'Again' })
  expect(openSessionLog(log).entries.filter(({ type }) => type === 'result')).toHaveLength(1)
})

test("a parent's snapshot holds no conversation, and restores an agent that repeats no call", async () => {
  const { options, requests, exists } = await surroundings([bash('touch began; sleep 300')])
  const { start, hears } = app({ ...options, log: join(scratchDirectory(), 'log.jsonl') })
  const { actor } = start()
  await eventually(() => exists('began')).toBe(true)
  const saved = JSON.stringify(actor.getPersistedSnapshot())
  actor.stop()
  expect(saved).not.toContain('began')
  start(JSON.parse(saved))
  await hears(1)
  expect(requests[1]).toMatchObject({ results: [expect.stringMatching(/^Interrupted/)], last: 'Go' })
})

test.each(['closing', 'closed'])('an agent that was saved %s does not come back to life', async (state) => {
  const { options, jobs, requests } = await surroundings([])
  const logic = fromAgent(options)
  const first = createActor(logic).start()
  first.send({ type: 'close' })
  if (state === 'closed') await toPromise(first)
  const snapshot = JSON.parse(JSON.stringify(first.getPersistedSnapshot()))
  expect(snapshot.value).toBe(state)
  const restored = createActor(logic, { snapshot }).start()
  expect(restored.getSnapshot().value).toBe(state)
  await toPromise(restored)
  expect([jobs.owners(), requests]).toEqual([[], []])
})

test("a log that cannot be read reaches the parent's onError", async () => {
  const { options } = await surroundings([])
  const { start, heard, hears } = app({ ...options, log: scratchDirectory() })
  start()
  await hears(1)
  expect(heard[0].error).toMatchObject({ code: 'storage-failed' })
})

test('createAgent starts nothing, and keeps a message that is sent early', async () => {
  const { options, jobs, requested, requests } = await surroundings([])
  const agent = createAgent(options)
  agent.send({ type: 'user.message', text: 'Early' })
  expect(jobs.owners()).toEqual([])
  agent.start()
  await requested(1)
  expect(requests[0].last).toBe('Early')
})
