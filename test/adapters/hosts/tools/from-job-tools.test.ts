import { join } from 'node:path'
import { useActorRef } from '@xstate/react'
import { expect, onTestFinished, test } from 'vitest'
import { assign, createActor, fromPromise, setup, SimulatedClock, waitFor } from 'xstate'
import { createJobRegistry, fromRegistry, ownerOf, registryOf } from 'xstate-jobs'
import { openSqliteStore } from 'xstate-jobs/sqlite'
import { fromJobTools, toolsOf } from 'xstate-jobs/tools'
import { eventually, hasProc, processesIn, scratchDirectory } from '../../../support/processes.js'
import { mount } from '../../../support/react.js'

/** An agent loop whose turns and clock the test drives. `registry` is one to embed. */
function loopOf(tools, { registry, input, guard } = {}) {
  let endTurn
  const hear = assign({ heard: ({ context, event }) => [...context.heard, event] })
  const turn = fromPromise(() => new Promise((resolve) => (endTurn = resolve)))
  const machine = setup({ actors: { tools, turn, ...(registry && { registry }) } }).createMachine({
    context: { heard: [] },
    invoke: [
      ...(registry ? [{ id: 'jobs', systemId: 'jobs', src: 'registry' }] : []),
      { id: 'tools', src: 'tools', input, onError: { actions: hear } },
    ],
    initial: 'idle',
    states: {
      idle: {
        on: {
          'user.message': 'thinking',
          tick: 'thinking',
          'jobs.finished': { guard, target: 'thinking', actions: hear },
        },
      },
      thinking: { invoke: { src: 'turn', onDone: 'idle' } },
    },
  })
  return (saved?) => {
    const clock = new SimulatedClock()
    const actor = createActor(machine, { clock, snapshot: saved && JSON.parse(saved) })
    const save = () => JSON.stringify(actor.getPersistedSnapshot())
    const saves = []
    actor.subscribe(() => saves.push(save()))
    actor.start()
    onTestFinished(() => void actor.stop())
    const ref = actor.getSnapshot().children.tools
    const call = (name, given) => toolsOf(ref).tools[name].execute(given)
    const start = async (command, more = {}) =>
      (await call('bash', { command, run_in_background: true, ...more })).jobId
    const live = () => ref.getSnapshot().context.live.map(({ id }) => id)
    return {
      actor,
      ref,
      call,
      start,
      live,
      save,
      saves,
      send: (type) => actor.send({ type }),
      finish: () => start('true').then(() => eventually(live).toEqual([])),
      endTurn: () => (endTurn(), waitFor(actor, (state) => state.matches('idle'))),
      /** The ids in each notice so far, once any wake that is due has come. */
      async told() {
        await Promise.resolve()
        clock.increment(100)
        return actor.getSnapshot().context.heard.map(({ jobs }) => jobs.map(({ id }) => id))
      },
    }
  }
}

/** A loop on an embedded registry with a store. A restart waits until the last host has let go of the store. */
function durableLoop(options = {}) {
  const folder = join(scratchDirectory(), 'state')
  const begin = loopOf(fromJobTools({ registry: ({ system }) => system.get('jobs'), ...options }), {
    registry: fromRegistry({ store: () => openSqliteStore(folder) }),
  })
  const restart = async (loop, saved) => {
    const jobs = registryOf(loop.actor.getSnapshot().children.jobs)
    loop.actor.stop()
    await jobs.dispose()
    return begin(saved)
  }
  return { loop: begin(), restart }
}

test('an ending waits for a state that handles it, and is then sent once, with its sender', async () => {
  const loop = loopOf(fromJobTools())()
  loop.send('user.message')
  await loop.finish()
  expect(await loop.told()).toEqual([])
  await loop.endTurn()
  expect(await loop.told()).toEqual([['bash-1']])
  expect(loop.actor.getSnapshot().context.heard).toMatchObject([
    { type: 'jobs.finished', from: 'tools', text: expect.stringContaining('bash-1 (bash: true) finished') },
  ])
  await loop.endTurn()
  expect(await loop.told()).toEqual([['bash-1']])
})

test.each([
  ['read', (loop) => loop.call('job_output', { job_id: 'bash-1' })],
  ['taken in mid-turn', (loop) => expect(toolsOf(loop.ref).takeNotices().text).toContain('bash-1')],
])('an ending that was %s is not sent', async (_, collect) => {
  const loop = loopOf(fromJobTools())()
  loop.send('user.message')
  await loop.finish()
  await collect(loop)
  await loop.endTurn()
  expect(await loop.told()).toEqual([])
})

test('a notice that a guard holds back is sent once the guard allows it', async () => {
  let isAllowed = false
  const loop = loopOf(fromJobTools(), { guard: () => isAllowed })()
  await loop.finish()
  expect(await loop.told()).toEqual([])
  isAllowed = true
  loop.send('anything')
  expect(await loop.told()).toEqual([['bash-1']])
})

test('only a person lifts the cap on wakes in a row, and a restart does not', async () => {
  const { loop: first, restart } = durableLoop({ maxWakes: 1 })
  await first.finish()
  expect(await first.told()).toEqual([['bash-1']])
  await first.finish()
  await first.endTurn()
  first.send('tick')
  await first.endTurn()
  expect(await first.told()).toHaveLength(1)
  const second = await restart(first, first.save())
  expect(await second.told()).toHaveLength(1)
  second.send('user.message')
  await second.endTurn()
  expect(await second.told()).toEqual([['bash-1'], ['bash-2']])
})

test.each([0, 1, 2, 3])(
  'restored from snapshot %i of its life, a machine has had an ending once',
  async (index) => {
    const { loop: first, restart } = durableLoop()
    first.send('user.message')
    await first.finish()
    await first.endTurn()
    await first.told()
    expect(first.saves).toHaveLength(4)
    const second = await restart(first, first.saves[index])
    if (second.actor.getSnapshot().matches('thinking')) await second.endTurn()
    expect(await second.told()).toEqual([['bash-1']])
  },
)

test.each([
  ['is told again if the turn that read it was lost', -2, [['bash-1']]],
  ['is not told again if the turn that read it was saved', -1, []],
])('after a restart, an ending %s', async (_, index, told) => {
  const { loop: first, restart } = durableLoop()
  first.send('user.message')
  await first.finish()
  await first.call('job_output', { job_id: 'bash-1' })
  first.send('anything')
  await first.endTurn()
  const second = await restart(first, first.saves.at(index))
  if (second.actor.getSnapshot().matches('thinking')) await second.endTurn()
  expect(await second.told()).toEqual(told)
})

test.runIf(hasProc)('a persistent job is live again after a restart', async () => {
  const cwd = scratchDirectory()
  const { loop: first, restart } = durableLoop({ cwd })
  await first.start('sleep 300', { persist: true })
  await eventually(() => processesIn(cwd)).not.toEqual([])
  const second = await restart(first, first.save())
  expect(second.live()).toEqual(['bash-1'])
  await second.call('job_kill', { job_id: 'bash-1' })
  await eventually(() => processesIn(cwd)).toEqual([])
})

test('without a store, a restored machine is told once which jobs are gone, and no id is used twice', async () => {
  const begin = loopOf(fromJobTools())
  const first = begin()
  await first.start('sleep 300')
  const second = begin(first.save())
  expect([await second.told(), second.live()]).toEqual([[['bash-1']], []])
  expect(second.actor.getSnapshot().context.heard[0].jobs[0].status).toBe('failed')
  await second.endTurn()
  const third = begin(second.save())
  expect([await third.told(), await third.start('true')]).toEqual([[['bash-1']], 'bash-2'])
})

test('a snapshot that is saved after its registry was disposed of still owes its notices', async () => {
  let jobs = createJobRegistry()
  const begin = loopOf(fromJobTools({ registry: () => jobs }))
  const first = begin()
  await first.start('sleep 300')
  await jobs.dispose()
  jobs = createJobRegistry()
  expect(await begin(first.save()).told()).toEqual([['bash-1']])
})

test.runIf(hasProc)('options may come from the input, and the jobs end with the actor', async () => {
  const cwd = scratchDirectory()
  const tools = fromJobTools(({ input }) => ({ id: input.user, cwd: input.cwd, env: { WORD: 'hidden' } }))
  const begin = loopOf(tools, { input: { user: 'alice', cwd } })
  const saved = begin().save()
  const loop = begin(saved)
  await loop.start('sleep 300')
  expect([ownerOf(loop.ref).id, loop.live(), saved.includes('hidden')]).toEqual(['alice', ['bash-1'], false])
  await eventually(() => processesIn(cwd)).not.toEqual([])
  loop.actor.stop()
  await eventually(() => processesIn(cwd)).toEqual([])
})

test('a misspelt option, a person event that the machine lacks and a wrong ref are refused by name', () => {
  expect(() => fromJobTools({ maxWake: 1 })).toThrow('unknown option: maxWake')
  expect(() => toolsOf(undefined)).toThrow('not a started tools actor')
  const { actor } = loopOf(fromJobTools({ personEvents: ['said'] }))()
  expect(actor.getSnapshot().context.heard[0].error.message).toContain('the machine has no event said')
})

test('under StrictMode the machine is still followed, and is woken once it is idle', async () => {
  const machine = setup({ actors: { tools: fromJobTools({ personEvents: [] }) } }).createMachine({
    invoke: { id: 'tools', src: 'tools' },
    initial: 'thinking',
    states: { thinking: { on: { rest: 'idle' } }, idle: { on: { 'jobs.finished': 'woken' } }, woken: {} },
  })
  let actor
  const { unmount } = await mount(() => ((actor = useActorRef(machine)), null))
  const { tools } = toolsOf(actor.getSnapshot().children.tools)
  await tools.bash.execute({ command: 'true', run_in_background: true })
  actor.send({ type: 'rest' })
  await eventually(() => actor.getSnapshot().value).toBe('woken')
  await unmount()
})
