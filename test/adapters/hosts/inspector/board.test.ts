import { expect, test } from 'vitest'
import { createActor, createMachine } from 'xstate'
import { createOutputLog, fromJob, fromOwner, fromRegistry, registryMachine, registryOf } from 'xstate-jobs'
import { createFakeJob } from 'xstate-jobs/testing'
import { host, outliving } from '../../../actors/registry/store-support.js'
import { handJob, setUp } from '../../../support/core.js'
import { open, watched } from './support.js'

const pathOf = ({ steps }) => steps.map(({ event, state }) => [event, state])

test('a job is shown with its owner, its slots, its ending and the path that it took', async () => {
  const { jobs, owner, viewer } = await watched({ maxConcurrentJobsPerOwner: 3 })
  const work = createFakeJob({ owner, label: '<b>build</b>', streams: false, ignoresCancel: true })
  const id = jobs.start(work)
  expect(await viewer.list()).toMatchObject([
    { id, label: '<b>build</b>', status: 'running', owner: { id: 'alice', slotLimit: 3 } },
  ])
  jobs.kill(id, owner)
  await work.settle({ status: 'killed', detail: 'SIGTERM', output: 'bye\n' })

  const [job] = await viewer.list()
  expect(job).toMatchObject({ status: 'killed', detail: 'SIGTERM', finishedAt: expect.any(Number) })
  expect(pathOf(job)).toEqual([
    ['xstate.init', { running: 'background' }],
    ['cancelled', { stopping: 'cancelling' }],
    ['work.killed', 'killed'],
  ])
  expect(await viewer.output(job.key)).toMatchObject({ size: 4, text: 'bye\n', offset: 0 })
})

test("a share is not among the actors, and its job is shown under the share's owner", async () => {
  const { jobs, owner, viewer } = await watched()
  const share = jobs.shareOwner(jobs.shareOwner(owner))
  jobs.start(createFakeJob({ owner: share }))
  await share.dispose()
  const [job] = await viewer.list()
  const { actors, owner: ownerKey } = await viewer.get(`actors?job=${job.key}`)
  expect(actors.map(({ name }) => name)).toEqual(['registry', 'owner'])
  expect([job.owner.id, ownerKey]).toEqual(['alice', actors[1].key])
})

test('a viewer is sent only what has changed', async () => {
  const { jobs, owner, viewer } = await watched()
  const log = createOutputLog()
  const work = createFakeJob({ owner })
  for (const job of [handJob({ owner, hooks: { log } }).job, work]) jobs.start(job)
  const { version, jobs: shown } = await viewer.get('jobs')
  expect((await viewer.get(`jobs?since=${version}`)).jobs).toEqual([])
  await work.settle()
  expect((await viewer.get(`jobs?since=${version}`)).jobs).toMatchObject([{ id: 'bash-2' }])

  log.write('old\n')
  const waiting = viewer.get(`log?job=${shown[0].key}&offset=4&wait=4000`)
  log.write('more\n')
  expect(await waiting).toMatchObject({ text: 'more\n', nextOffset: 9 })
})

test('the jobs of several registries stay apart, even with the same job and owner ids', async () => {
  const { inspect, viewer } = await open()
  const works = [setUp({ inspect }), setUp({ inspect })].flatMap(({ jobs, owner }) =>
    [createFakeJob({ owner, ignoresCancel: true }), createFakeJob({ ignoresCancel: true })].map(
      (work) => (jobs.start(work), work),
    ),
  )
  const shown = await viewer.list()
  expect(shown.map(({ id, owner }) => `${id} ${owner.id}`).join()).toBe(
    'bash-1 alice,bash-2 undefined,bash-1 alice,bash-2 undefined',
  )
  expect(new Set(shown.map(({ owner }) => owner.key)).size).toBe(4)
  await viewer.stop(shown[2].key)
  expect(works.map(({ cancels }) => cancels.length)).toEqual([0, 0, 1, 0])
})

test('Stop tells the owner that a person stopped the job', async () => {
  const { jobs, owner, viewer } = await watched()
  const notices = jobs.openNotices(owner)
  const work = createFakeJob({ owner, ignoresCancel: true })
  jobs.start(work)
  const [{ key }] = await viewer.list()
  expect((await viewer.stop(key)).status).toBe(204)
  expect(work.cancels).toEqual(['stopped by a person'])
  await work.settle({ status: 'killed' })

  expect((await viewer.stop(key)).status).toBe(204)
  expect(notices.take()).toMatchObject([{ status: 'killed', detail: 'stopped by a person' }])
})

test('a Stop that fails says why, and changes nothing', async () => {
  const { jobs, owner, viewer } = await watched()
  const cancel = () => {
    throw new Error('jammed')
  }
  jobs.start(handJob({ owner, hooks: { cancel } }).job)
  const response = await viewer.stop((await viewer.list())[0].key)
  expect([response.status, await response.text()]).toEqual([500, 'Error: jammed'])
  await viewer.untilStatuses('running')
})

test.each(['log', 'readOutput'])(
  'watching a job with a %s moves no cursor and takes no notice',
  async (hook) => {
    const { jobs, owner, viewer } = await watched()
    const notices = jobs.openNotices(owner)
    const [log, unread] = [createOutputLog(), []]
    const write = (text) => (hook === 'log' ? log.write(text) : unread.push(text))
    const work = handJob({
      owner,
      hooks: hook === 'log' ? { log } : { readOutput: () => unread.splice(0).join('') },
    })
    const id = jobs.start(work.job)
    const [{ key }] = await viewer.list()

    write('one\n')
    expect((await viewer.output(key)).text).toBe('one\n')
    expect(jobs.read(id, owner).text).toBe('one\n')
    write('two\n')
    await work.settle()
    expect((await viewer.output(key)).text).toBe('one\ntwo\n')
    await viewer.untilStatuses('completed')
    expect(notices.take()).toMatchObject([{ id }])
    expect(jobs.read(id, owner).text).toBe('two\n')
  },
)

test('the end of the output can still be read once the record has gone, and less of it later', async () => {
  const { jobs, owner, viewer } = await watched()
  const work = createFakeJob({ owner, streams: false })
  jobs.start(work)
  await work.settle({ status: 'completed', output: `${'early\n'.repeat(20_000)}last\n` })
  await owner.dispose()
  const [{ key }] = await viewer.list()
  const { text, offset } = await viewer.output(key)
  expect(text).toBe(`[… bytes 0 to ${offset} left out …]\n${'early\n'.repeat(20_000 - offset / 6)}last\n`)
  expect(text.length).toBeGreaterThan(60_000)
  expect((await viewer.get(`log?job=${key}&offset=119994`)).text).toBe('early\nlast\n')
  expect((await viewer.get(`log?job=${key}&tail=1`)).text).toBe('last\n')

  for (let count = 0; count < 50; count++) {
    const later = createFakeJob()
    jobs.start(later)
    await later.settle()
  }
  expect((await viewer.output(key)).text.length).toBeLessThan(4200)
})

test('paging back gives every byte that is kept once, also across a gap', async () => {
  const { jobs, owner, viewer } = await watched()
  const log = createOutputLog({ memoryBytes: 1000 })
  log.write(Array.from({ length: 2000 }, (_, n) => n).join())
  jobs.start(handJob({ owner, hooks: { log } }).job)
  const [{ key }] = await viewer.list()
  let text = ''
  for (let before = log.size; before > 0;) {
    const { pieces } = await viewer.get(`lines?job=${key}&before=${before}`)
    text = pieces.map((piece) => piece.text).join('') + text
    before = pieces[0].from
  }
  expect(log.kept()).toHaveLength(2)
  expect(text).toBe(
    log
      .kept()
      .map(({ from, to }) => Buffer.from(log.bytes(from, to)))
      .join(''),
  )
})

test("the actors have their charts and states but no context, and a job's stay after they have ended", async () => {
  const { inspect, viewer, jobs, owner } = await watched()
  const work = createFakeJob({ owner })
  const machine = createMachine({
    id: 'release',
    context: { secret: 'made-up' },
    initial: 'build',
    states: {
      build: { invoke: { src: fromJob(() => work, { registry: jobs }), onDone: 'done' } },
      done: { type: 'final' },
    },
  })
  createActor(machine, { inspect }).start()
  await work.settle()
  const [{ key }] = await viewer.list()
  expect((await viewer.get('actors')).actors.map(({ name }) => name)).toEqual(['registry', 'owner'])
  const { actors, starter } = await viewer.get(`actors?job=${key}`)
  expect(actors.at(-1)).toMatchObject({
    key: starter,
    name: 'release',
    status: 'done',
    steps: [{ state: 'build' }, { state: 'done' }],
  })
  const chart = await viewer.get(`chart?job=${key}&actor=${starter}`)
  expect(Object.keys(chart.states)).toEqual(['build', 'done'])
  expect(JSON.stringify([actors, chart])).not.toContain('made-up')
})

test('fromRegistry: a job is followed to its end, even after the machine has stopped', async () => {
  const { inspect, viewer } = await open()
  const actor = createActor(createMachine({ invoke: { id: 'jobs', src: fromRegistry() } }), {
    inspect,
  }).start()
  const jobs = registryOf(actor.getSnapshot().children.jobs)
  jobs.attachController('test')
  const work = createFakeJob({ owner: jobs.createOwner('agent'), ignoresCancel: true })
  jobs.start(work)
  await viewer.untilStatuses('running')
  actor.stop()
  await viewer.untilStatuses('stopping')
  await work.settle({ status: 'killed' })
  await viewer.untilStatuses('killed')
})

test.each(['fromOwner', 'fromJob'])('%s: the machine hears that a person stopped its job', async (kind) => {
  const { inspect, viewer } = await open()
  const work = createFakeJob({ streams: false, ignoresCancel: true })
  const results = []
  const owned = createMachine({
    invoke: { id: 'owner', src: fromOwner(({ system }) => system.get('jobs')) },
    on: { 'job.done': { actions: ({ event }) => results.push(event) } },
  })
  const invoke =
    kind === 'fromJob'
      ? {
          src: fromJob(() => work, { reject: false }),
          onDone: { actions: ({ event }) => results.push(event.output) },
        }
      : [
          { systemId: 'jobs', src: fromRegistry() },
          { id: 'agent', src: owned },
        ]
  const actor = createActor(createMachine({ invoke }), { inspect }).start()
  actor.getSnapshot().children.agent?.getSnapshot().children.owner.send({ type: 'job.start', job: work })

  const [{ key }] = await viewer.list()
  await viewer.stop(key)
  await work.settle({ status: 'killed', output: 'so far\n' })
  expect(results).toMatchObject([{ snapshot: { status: 'killed', detail: 'stopped by a person' } }])
  actor.stop()
  await viewer.untilStatuses('killed')
  expect((await viewer.output(key)).text).toBe('so far\n')
})

test('a job that a listener starts or stops in the middle of an announcement is shown', async () => {
  const { jobs, owner, viewer } = await watched()
  const undo = jobs.onJobsChanged(() => {
    undo()
    jobs.start(createFakeJob({ owner: jobs.createOwner('bob') }))
    jobs.kill('bash-1', owner)
  })
  jobs.start(createFakeJob({ owner, ignoresCancel: true }))
  expect((await viewer.list()).map(({ id, owner, status }) => `${id} ${owner.id} ${status}`)).toEqual([
    'bash-1 alice stopping',
    'bash-2 bob running',
  ])
})

test('the bare registry chart can be watched, although it has no jobs', async () => {
  const { inspect, viewer } = await open()
  const actor = createActor(registryMachine, { inspect }).start()
  actor.send({ type: 'close' })
  expect(actor.getSnapshot().value).toBe('draining')
  expect(await viewer.list()).toEqual([])
})

test.each(['an owner', 'nobody'])('a re-attached job of %s is shown, and can be stopped', async (whose) => {
  const { inspect, viewer } = await open()
  const work = outliving()
  const first = host(undefined, { producers: [work] })
  const id = first.jobs.start({ ...work.job, owner: whose === 'nobody' ? undefined : first.owner })
  const { jobs, owner } = await first.restart({ inspect })
  const shown = await viewer.list()
  expect(shown).toMatchObject([{ id, status: 'running', owner: { slotLimit: 10 } }])
  await viewer.stop(shown[0].key)
  expect(jobs.get(id, owner).status).toBe('stopping')
  await work.hold.settle({ status: 'killed' })
})
