import { expect, test } from 'vitest'
import { assign, createActor, createMachine, fromPromise } from 'xstate'
import {
  fromJob,
  fromOwner,
  fromRegistry,
  jobMachine,
  noticesMachine,
  ownerMachine,
  registryMachine,
  registryOf,
} from 'xstate-jobs'
import { chartJson } from 'xstate-jobs/inspector'
import { shellJob } from 'xstate-jobs/shell'
import { flush, handJob } from '../../../support/core.js'
import { open, watched } from './support.js'

const [secret, secretNumber] = ['s3cret', 987_654_321_987_654]

test("no command, environment, output, detail, reason or owner's id goes to the viewer", async () => {
  const { jobs, viewer, url } = await watched({ clock: undefined })
  const owner = jobs.createOwner(secret)
  jobs.openNotices(owner)
  const shell = jobs.start(shellJob({ command: `echo ${secret} $WORD`, env: { WORD: secret }, owner }))
  await jobs.wait(shell, 20_000, owner)
  const works = [1, 2, 3].map(() => handJob({ owner, label: secret }))
  const ids = works.map(({ job }) => jobs.start(job))
  jobs.kill(ids[0], owner, secret)
  jobs.interrupt(ids[1], owner, secret)
  const late = await viewer.get('stately')
  await works[0].settle({ status: 'killed', detail: secret, output: secret, data: { secret, secretNumber } })
  await works[1].settle({ status: 'killed' })
  await works[2].fail(new Error(secret))

  const all = await viewer.get('stately?since=0')
  expect(all.events.map(({ snapshot }) => snapshot?.value)).toEqual(
    expect.arrayContaining([
      { running: 'background' },
      { stopping: 'cancelling' },
      'completed',
      'killed',
      'failed',
    ]),
  )
  for (const hidden of [secret, secretNumber, new URL(url).pathname.slice(1, -1)]) {
    expect(JSON.stringify([all, late])).not.toContain(String(hidden))
  }
  expect((await viewer.list()).slice(2).map(({ detail }) => detail.includes(secret))).toEqual([true, true])
})

test("a user's machine shows its states and event types, but no context, input, payload, output or error", async () => {
  const { inspect, viewer } = await open()
  const data = { secret, secretNumber, verdict: secret, at: secretNumber }
  const work = handJob({ label: secret })
  const machine = createMachine({
    id: 'agent',
    context: data,
    meta: data,
    output: data,
    entry: { type: 'greet', params: data },
    invoke: [
      { id: 'jobs', systemId: 'jobs', src: fromRegistry(), input: secretNumber },
      { id: 'owner', src: fromOwner(({ system }) => system.get('jobs')), input: { id: secret } },
      { src: fromJob(() => work.job), input: data },
      { src: fromPromise(async () => data), input: data },
      { src: fromPromise(() => Promise.reject(secret)), onError: {} },
    ],
    initial: 'thinking',
    states: {
      thinking: { on: { answer: { target: 'over', actions: assign(data) } } },
      over: { type: 'final' },
    },
  })
  const actor = createActor(machine, { inspect, input: data }).start()
  const { jobs, owner } = actor.getSnapshot().children
  const stopped = handJob({ label: secret })
  owner.send({ type: 'job.start', job: stopped.job, tag: secret })
  const late = await viewer.get('stately')
  await work.settle({ status: 'completed', detail: secret, output: secret })
  jobs.send({ type: 'close', ...data })
  actor.send({ type: 'answer', ...data })
  await stopped.settle({ status: 'killed' })

  const all = await viewer.get('stately?since=0')
  expect(JSON.stringify([all, late])).not.toMatch(new RegExp(`${secret}|${secretNumber}`))
  expect(all.events.findLast(({ sessionId }) => sessionId === actor.sessionId)).toMatchObject({
    event: { type: 'answer' },
    snapshot: { status: 'done', value: 'over' },
  })
})

test('a late viewer gets every live actor after its parent, with its whole chart and its state', async () => {
  const { inspect, viewer } = await open()
  const agent = createMachine({ id: 'agent', invoke: { id: 'jobs', src: fromRegistry() } })
  const actor = createActor(agent, { inspect }).start()
  const jobs = registryOf(actor.getSnapshot().children.jobs)
  jobs.attachController('test')
  const owner = jobs.createOwner('alice')
  const notices = jobs.openNotices(owner)
  const works = [handJob({ owner }), handJob({ owner })]
  for (const { job } of works) jobs.start(job)
  await works[1].settle()
  for (let turn = 0; turn < 3000; turn++) notices.busy()

  for (const path of ['stately', 'stately?since=0']) {
    const { events } = await viewer.get(path)
    const nameOf = (id) => events.find(({ sessionId }) => sessionId === id)?.name
    expect(events.map(({ type, name, parentId }) => [type, name, nameOf(parentId)])).toEqual([
      ['@xstate.actor', 'agent', undefined],
      ['@xstate.actor', 'jobs', 'agent'],
      ['@xstate.actor', 'owner', 'jobs'],
      ['@xstate.actor', 'notices', 'owner'],
      ['@xstate.actor', 'bash-1', 'owner'],
    ])
    expect(events.map(({ definition }) => JSON.parse(definition))).toEqual(
      [agent, registryMachine, ownerMachine, noticesMachine, jobMachine].map(chartJson),
    )
    expect(events[2].snapshot).toMatchObject({ value: 'current', context: { slots: 1, limit: 10 } })
    expect(events[3].snapshot.value.open.owner).toBe('busy')
  }
  actor.stop()
  await works[0].settle()
})

test('a viewer that keeps up gets each later event once, in order', async () => {
  const { jobs, owner, viewer } = await watched()
  const first = await viewer.get('stately')
  const work = handJob({ owner })
  jobs.start(work.job)
  await work.settle()
  const { events, next } = await viewer.get(`stately?since=${first.next}`)
  const { sessionId } = events.find(({ name }) => name === 'bash-1')
  expect(
    events.filter((event) => event.sessionId === sessionId).map(({ type, event }) => [type, event?.type]),
  ).toEqual([
    ['@xstate.actor', undefined],
    ['@xstate.event', 'xstate.init'],
    ['@xstate.snapshot', 'xstate.init'],
    ['@xstate.event', 'work.completed'],
    ['@xstate.snapshot', 'work.completed'],
  ])
  expect((await viewer.get(`stately?since=${next}`)).events).toEqual([])
})

test('an actor that has crashed is not shown as live', async () => {
  const { inspect, viewer } = await open()
  const crash = () => {
    throw new Error(secret)
  }
  const actor = createActor(createMachine({ on: { crash: { actions: crash } } }), { inspect })
  actor.subscribe({ error() {} })
  actor.start().send({ type: 'crash' })
  await flush()
  expect((await viewer.get('stately')).events).toEqual([])
})
