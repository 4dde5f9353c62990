import { once } from 'node:events'
import { createWebSocketInspector, createWebSocketReceiver } from '@statelyai/inspect'
import { expect, onTestFinished, test } from 'vitest'
import { WebSocketServer } from 'ws'
import { createActor, createMachine, toPromise } from 'xstate'
import { createJobRegistry, fromJob, fromJobs, fromOwner, fromRegistry, ownerOf } from 'xstate-jobs'
import { jobMachine, noticesMachine, ownerMachine, registryMachine } from 'xstate-jobs'
import { shellJob } from 'xstate-jobs/shell'
import { createFakeJob } from 'xstate-jobs/testing'
import { agentMachine } from '../../../../machines/agent/agent-machine.js'
import { callMachine } from '../../../../machines/agent/call-machine.js'
import { goalMachine } from '../../../../machines/agent/goal-machine.js'
import { openMemoryStore } from '../../../../model-tests/memory-store.js'
import { eventually } from '../../../support/processes.js'
import { call } from '../agent/model.js'
import { startAgent, toolOf } from '../agent/support.js'
import { openStately } from './stately.js'
import { open } from './support.js'

const cutOff = /"\[(Object|Array|\.\.\.)\]"/

const statesOf = (node) => [node, ...Object.values(node.states).flatMap(statesOf)]
const arrowsOf = (machine) =>
  statesOf(machine.root).map(({ id, transitions, always = [] }) => [
    id,
    [...[...transitions.values()].flat(), ...always].map(({ target }) => target?.[0].id ?? id),
  ])

function registryWith(options) {
  const jobs = createJobRegistry(options)
  onTestFinished(() => jobs.dispose())
  return jobs
}

function startIn(invoke, inspect, above = []) {
  const release = createMachine({
    id: 'release',
    invoke: above,
    initial: 'building',
    states: { building: { invoke: { id: 'build', ...invoke } } },
  })
  const actor = createActor(release, { inspect }).start()
  onTestFinished(() => void actor.stop())
  return actor
}

const jobsAmong = (actors) => actors.filter(({ name }) => name.startsWith('bash-'))
const pathsOfJobs = async (stately) => jobsAmong(await stately.actors()).map(({ path }) => path.join(' > '))

test.for([jobMachine, ownerMachine, registryMachine, noticesMachine, callMachine, goalMachine])(
  'the $id chart arrives whole',
  async (machine) => {
    const stately = openStately()
    createActor(machine, { inspect: stately.inspect, input: {} })

    const [{ definition }] = await stately.actors()

    expect(definition).not.toMatch(cutOff)
  },
)

test("the agent's chart arrives with every state and arrow, and the guards and actions of its steps", async () => {
  const stately = openStately()
  await (await startAgent([], { inspect: stately.inspect })).close()

  const [{ definition }] = await stately.actors()

  expect(definition).not.toMatch(cutOff)
  const { context: _, ...config } = JSON.parse(definition)
  const inOrder = (machine) => Object.fromEntries(arrowsOf(machine).map(([id, to]) => [id, to.sort()]))
  expect(inOrder(createMachine(config))).toEqual(inOrder(agentMachine))
  expect(config.states.open.states.turn.states.busy.states.gathering.on).toEqual({
    'done [isSpent] / markRead, finish': '#agent.open.turn.busy.gathering',
    done: '#agent.open.turn.busy.preparing',
    'error / markRead, finish': '#agent.open.turn.busy.gathering',
  })
})

test('a tool call lies below its agent and is named for its tool, however soon it ends', async () => {
  const stately = openStately()
  const { say, close } = await startAgent([call('greet')], {
    inspect: stately.inspect,
    tools: { greet: toolOf(() => 'Hello') },
    policy: { greet: 'allow' },
  })
  await say('Greet')
  await close()

  const actors = await stately.actors()

  expect(actors.map(({ path }) => path)).toContainEqual(['agent', 'call: greet'])
  expect(actors.filter(({ path }) => path.length === 1).map(({ name }) => name)).toEqual(['agent'])
})

test('exit 1 is told from exit 0 over a WebSocket, and no command or data is sent', async () => {
  const relay = new WebSocketServer({ host: '127.0.0.1', port: 0 })
  await once(relay, 'listening')
  const url = `ws://127.0.0.1:${relay.address().port}`
  const events = []
  createWebSocketReceiver({ server: url }).subscribe((event) => events.push(event))
  const [viewer] = await once(relay, 'connection')
  relay.on('connection', (socket) => socket.on('message', (frame) => viewer.send(frame, { binary: false })))
  const inspector = createWebSocketInspector({ url })
  onTestFinished(() => (inspector.stop(), viewer.close(), relay.close()))
  await once(relay, 'connection')
  const jobs = registryWith({ inspect: inspector.inspect })
  jobs.attachController('test')

  for (const code of [0, 1])
    await jobs.wait(jobs.start(shellJob({ command: `echo hush; exit ${code}` })), 30_000)

  const endings = () =>
    events
      .filter(({ type, snapshot }) => type === '@xstate.snapshot' && snapshot.status === 'done')
      .map(({ event, snapshot }) => [event.type, snapshot.value, snapshot.context.succeeded])
  await eventually(endings).toEqual([
    ['work.completed', 'completed', true],
    ['work.unsuccessful', 'completed', false],
  ])
  expect(JSON.stringify(events)).not.toMatch(/hush|exitCode/)
})

test.for([
  ['fromJob', (job, registry) => fromJob(() => job, { registry })],
  ['fromJobs', (job, registry) => fromJobs(() => [job], { registry })],
])('a job of %s on a shared registry is seen below its state, and by the registry', async ([, logicOf]) => {
  const [ofMachine, ofRegistry] = [openStately(), openStately()]
  const job = createFakeJob()
  const actor = startIn(
    { src: logicOf(job, registryWith({ inspect: ofRegistry.inspect })) },
    ofMachine.inspect,
  )
  const finished = toPromise(actor.getSnapshot().children.build)
  expect(jobsAmong(await ofMachine.actors())[0]?.snapshot.value).toEqual({ running: 'background' })

  await job.settle({ status: 'completed', data: { exitCode: 0 } })
  await finished

  expect(await pathsOfJobs(ofMachine)).toEqual(['release > build > bash-1'])
  expect(await pathsOfJobs(ofRegistry)).toEqual(['jobs > owner: release.building: build > bash-1'])
  const [[mirror], [original]] = [jobsAmong(await ofMachine.actors()), jobsAmong(await ofRegistry.actors())]
  expect(mirror.snapshot).toMatchObject({ status: 'done', context: { succeeded: true } })
  expect([mirror.definition, mirror.snapshot]).toEqual([original.definition, original.snapshot])
})

test("a job that is started with a fromOwner's handle is seen below it, to its end after the state was left", async () => {
  const stately = openStately()
  const jobs = registryWith({})
  const actor = startIn({ src: fromOwner(jobs) }, stately.inspect)
  const owner = ownerOf(actor.getSnapshot().children.build)
  jobs.start(createFakeJob({ owner }))

  actor.stop()
  await owner.dispose()

  expect(await pathsOfJobs(stately)).toEqual(['release > build > bash-1'])
  expect(jobsAmong(await stately.actors())[0].snapshot.value).toBe('killed')
})

test('a job of a private registry is seen once, below its state, however soon it ends', async () => {
  const stately = openStately()
  const job = createFakeJob()
  startIn({ src: fromJob(() => job) }, stately.inspect)

  await job.settle({ status: 'completed' })

  expect(await pathsOfJobs(stately)).toEqual([
    'release > build > jobs > owner: release.building: build > bash-1',
  ])
})

test.for([
  ['fromJob', (registry) => fromJob(() => createFakeJob(), { registry })],
  ['fromJobs', (registry) => fromJobs(() => [createFakeJob()], { registry })],
])("a job of %s that has the run's owner is below its state, and once on our page", async ([, logicOf]) => {
  const [stately, page] = [openStately(), await open()]
  const inspect = (event) => (stately.inspect.next(event), page.inspect(event))
  const embedded = { id: 'jobs', systemId: 'jobs', src: fromRegistry({ store: openMemoryStore() }) }

  startIn({ src: logicOf(({ system }) => system.get('jobs')) }, inspect, [embedded])

  expect(await pathsOfJobs(stately)).toEqual(['release > jobs > owner > bash-1', 'release > build > bash-1'])
  expect(await page.viewer.list()).toMatchObject([{ id: 'bash-1', startedBy: 'release.building: build' }])
})
