import { copyFileSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { createActor, initialTransition, setup, transition } from 'xstate'
import { fromRegistry } from 'xstate-jobs'
import { fromAgent, openSessionLog } from 'xstate-jobs/agent'
import { eventually, scratchDirectory } from '../../../support/processes.js'
import { surroundings } from './support.js'

const contents = ({ messages }) => messages.map(({ content }) => content)

/** A machine with a registry, and an agent for each input. It keeps what it is sent. */
function server(agent, inputs) {
  const heard = []
  const hear = { actions: ({ event }) => void heard.push(event) }
  const machine = setup({ actors: { agent, registry: fromRegistry() } }).createMachine({
    invoke: [
      { id: 'jobs', systemId: 'jobs', src: 'registry' },
      ...Object.entries(inputs).map(([id, input]) => ({ id, src: 'agent', input, onError: hear })),
    ],
    on: { 'turn.ended': hear },
  })
  const start = (saved?) => createActor(machine, { snapshot: saved && JSON.parse(saved) }).start()
  const hears = (count) => eventually(() => heard.length).toBe(count)
  return { machine, start, heard, hears }
}

const say = (app, to, text) => app.getSnapshot().children[to].send({ type: 'user.message', text })
const saveAndStop = (app) => [JSON.stringify(app.getPersistedSnapshot()), app.stop()][0]

test('one logic serves many conversations, each with its own log, also when restored', async () => {
  const [{ options, requests }, folder] = [await surroundings([]), scratchDirectory()]
  const agent = fromAgent(({ input }) => ({ ...options, log: join(folder, input.user) }))
  const { start, heard, hears } = server(agent, { a: { user: 'alice' }, b: { user: 'bob' } })
  const first = start()
  for (const to of ['a', 'b']) say(first, to, `I am ${to}`)
  await hears(2)
  expect(heard.map(({ from }) => from).toSorted((a, b) => a.localeCompare(b))).toEqual(['a', 'b'])
  say(start(saveAndStop(first)), 'b', 'Who am I?')
  await hears(3)
  expect(contents(requests[2])).toEqual(['I am b', 'ok', 'Who am I?'])
})

test('walking the machine opens no file, and makes no options', async () => {
  const [{ options, jobs }, folder] = [await surroundings([]), scratchDirectory()]
  const make = vi.fn()
  // A folder cannot be read as a log, so reading it would show as an error.
  for (const logic of [fromAgent({ ...options, log: folder }), fromAgent(make)]) {
    expect(initialTransition(server(logic, { a: {} }).machine)[0].children.a.getSnapshot().status).toBe(
      'active',
    )
    const [next] = transition(logic, initialTransition(logic)[0], { type: 'user.message', text: 'Go' })
    expect(next.matches({ open: { turn: 'busy' } })).toBe(true)
  }
  expect([make.mock.calls, readdirSync(folder), jobs.owners()]).toEqual([[], [], []])
})

test.each([
  ['whose log is damaged', (log) => ({ log }), (log) => writeFileSync(log, 'my notes'), 'storage-failed'],
  [
    'whose input was no plain JSON',
    (log) => ({ log, client: new Map(), key: 'secret' }),
    () => {},
    'restored',
  ],
])('a restored agent %s reaches onError', async (_, inputFor, spoil, code) => {
  const [{ options }, log] = [await surroundings([]), join(scratchDirectory(), 'log.jsonl')]
  const { start, heard } = server(
    fromAgent(({ input }) => ({ ...options, log: input.log })),
    { a: inputFor(log) },
  )
  const saved = saveAndStop(start())
  spoil(log)
  start(saved)
  expect([saved.includes('secret'), heard]).toMatchObject([false, [{ error: { code } }]])
})

test('bad options from a function reach onError', async () => {
  const { options } = await surroundings([])
  const { start, heard } = server(
    fromAgent(() => ({ ...options, maxSteps: 0 })),
    { a: {} },
  )
  start()
  expect(heard[0].error.message).toContain('invalid maxSteps')
})

// Release 300d3f5 wrote both files, in the middle of a goal's call. They are never edited.
test("the release's snapshot restores, and its log resumes whole", async () => {
  const [{ options, requests }, log] = [await surroundings([]), join(scratchDirectory(), 'log.jsonl')]
  copyFileSync(new URL('released/session.jsonl', import.meta.url), log)
  const before = readFileSync(log, 'utf8')
  const agent = fromAgent({ ...options, jobs: ({ system }) => system.get('jobs'), log, maxRounds: 2 })
  const { start, hears } = server(agent, { agent: undefined })
  const app = start(readFileSync(new URL('released/snapshot.json', import.meta.url), 'utf8'))
  const restored = app.getSnapshot().children.agent
  expect(restored.getSnapshot().value).toEqual({ open: { turn: 'idle' } })
  expect(restored.getSnapshot().context.goal).toEqual({ objective: 'Ship it', round: 1, status: 'paused' })
  restored.send({ type: 'goal.resume' })
  await hears(1)
  app.stop()
  expect(contents(requests[0])).toEqual([
    'Build it',
    'Building.',
    '5 €\n[status: completed, exit code: 0]',
    'started background job bash-1',
    expect.toBeOneOf(['', null]),
    'It is fine.',
    'Built.',
    expect.stringContaining('Round 1'),
    expect.toBeOneOf(['', null]),
    expect.stringMatching(/^Interrupted/),
    expect.stringContaining('The session was resumed'),
    expect.stringMatching(/Round 2 .*\nShip it/),
  ])
  expect([readFileSync(log, 'utf8').startsWith(before), openSessionLog(log).entries.at(-1).status]).toEqual([
    true,
    'paused',
  ])
})

// Release 0.2.0 (9c88e8f) wrote both files, while a goal's call awaited approval. They are never edited.
test('a snapshot of 0.2.0 restores with its input, its goal paused and its question withdrawn', async () => {
  const { options, requests, exists } = await surroundings([])
  const folder = scratchDirectory()
  copyFileSync(new URL('released/0.2.0/session.jsonl', import.meta.url), join(folder, 'alice'))
  const agent = fromAgent(({ input }) => ({ ...options, log: join(folder, input.user), maxRounds: 2 }))
  const { start, hears } = server(agent, { agent: { user: 'bob' } })
  const app = start(readFileSync(new URL('released/0.2.0/snapshot.json', import.meta.url), 'utf8'))
  const restored = app.getSnapshot().children.agent
  const { value, context } = restored.getSnapshot()
  expect(value).toEqual({ open: { turn: 'idle' } })
  expect(context.goal).toEqual({ objective: 'Ship it', round: 1, status: 'paused' })
  expect(context.question).toBeUndefined()
  restored.send({ type: 'goal.resume' })
  await hears(1)
  app.stop()
  expect(requests[0].results).toEqual([expect.stringMatching(/^Interrupted/)])
  expect(requests[0].last).toMatch(/Round 2 .*\nShip it/)
  expect(exists('shipped')).toBe(false)
})
