import { expect, test, vi } from 'vitest'
import { createActor, createMachine } from 'xstate'
import { createOutputLog, fromJob } from 'xstate-jobs'
import { createFakeJob } from 'xstate-jobs/testing'
import { flush, handJob, setUp } from '../../support/core.js'
import { throwing } from './support.js'

/** A registry whose job and owner actors can be found by id, as an inspector finds them. */
function inspected(options?) {
  const actors = new Map()
  const inspect = ({ type, actorRef }) => type === '@xstate.actor' && actors.set(actorRef.id, actorRef)
  return { ...setUp({ ...options, inspect }), actors }
}

/** Work with one job of its own, which is slow to stop. */
function withSlowChild(jobs, owner, childOptions = {}) {
  const [work, child] = [handJob({ owner }), handJob(childOptions)]
  const run = (_, self) => (
    self.jobs.start({ ...child.job, owner: self.jobs.createOwner('steps') }),
    work.job.run()
  )
  const endings = []
  jobs.onJobDone(({ id, status }) => endings.push(`${id} ${status}`))
  return { id: jobs.start({ ...work.job, run }), work, child, endings }
}

test('an outcome stands however long its own jobs take to stop, and it is announced after theirs', async () => {
  const { jobs, owner, clock, actors } = inspected()
  const { id, work, child, endings } = withSlowChild(jobs, owner, { stopTimeoutMs: 120_000 })
  await work.settle({ data: 42 })
  clock.increment(100_000)
  jobs.interrupt(id, owner, 'too late')
  expect([actors.get(id).getSnapshot().value, work.cancels]).toEqual([{ stopping: 'finishing' }, []])
  await child.settle({ status: 'killed' })
  expect(endings).toEqual(['bash-2 killed', 'bash-1 completed'])
  expect(jobs.get(id, owner)).toMatchObject({ data: 42 })
  expect(jobs.get(id, owner).detail).toBeUndefined()
})

test('a job that is given up on also ends after its own jobs, and a late outcome changes nothing', async () => {
  const { jobs, owner, clock } = setUp()
  const { id, work, child, endings } = withSlowChild(jobs, owner, { stopTimeoutMs: 120_000 })
  jobs.kill(id, owner)
  clock.increment(30_000)
  await work.settle({ data: 42 })
  await child.settle({ status: 'killed' })
  expect([endings, jobs.get(id, owner).data]).toEqual([['bash-2 killed', 'bash-1 failed'], undefined])
})

test('an owner outlasts the jobs that a run started before it threw', async () => {
  const { jobs, owner } = setUp()
  const child = handJob()
  const run = (_, self) => (
    self.jobs.start({ ...child.job, owner: self.jobs.createOwner('steps') }),
    throwing(new Error('boom'))()
  )
  expect(() => jobs.start({ kind: 'bash', label: 'x', owner, run })).toThrow('boom')
  const gone = vi.fn()
  void owner.dispose().then(gone)
  await flush()
  expect(gone).not.toHaveBeenCalled()
  await child.settle({ status: 'killed' })
  expect(gone).toHaveBeenCalled()
})

test('all listeners hear one order, although one of them kills the job as it starts', async () => {
  const { jobs } = setUp()
  const heard = [[], []]
  jobs.onChange(({ type, snapshot }) => {
    heard[0].push(`${type} ${snapshot.status}`)
    if (type === 'started') jobs.kill(snapshot.id)
  })
  jobs.onChange(({ type, snapshot }) => heard[1].push(`${type} ${snapshot.status}`))
  jobs.start(createFakeJob())
  await flush()
  const order = ['started running', 'stopping stopping', 'ended killed']
  expect(heard).toEqual([order, order])
})

test("stop, sent straight to a job's actor, cancels the work, bounds it, and leaves a notice owed", async () => {
  const { jobs, owner, clock, actors } = inspected()
  const { job, cancels } = handJob({ owner })
  const id = jobs.start(job)
  actors.get(id).send({ type: 'stop' })
  await flush()
  expect([jobs.get(id, owner).status, cancels.length]).toEqual(['stopping', 1])
  clock.increment(30_000)
  expect(jobs.get(id, owner)).toMatchObject({ status: 'failed', reported: false })
})

test("dispose, sent straight to an owner's actor, ends its jobs", async () => {
  const { jobs, owner, actors } = inspected()
  const job = createFakeJob({ owner })
  jobs.start(job)
  actors.get('owner').send({ type: 'dispose' })
  await flush()
  expect([job.cancels, jobs.owners()]).toEqual([['owner disposed'], []])
})

test("what a share's job leaves running goes with the share", async () => {
  const { jobs, owner } = setUp()
  const share = jobs.shareOwner(owner, 'unplugged')
  const leftover = createFakeJob()
  const first = handJob({
    owner: share,
    hooks: {
      onSuccession: (start) => start({ label: () => 'left', run: (...args) => leftover.run(...args) }),
    },
  })
  jobs.start(first.job)
  await first.settle()
  await share.dispose()
  expect(leftover.cancels).toEqual(['unplugged'])
})

test('a share awaits its own promises, and its owner awaits the share', async () => {
  const { jobs, owner } = setUp()
  const share = jobs.shareOwner(owner)
  let finish
  share.awaitOnDispose(new Promise((resolve) => (finish = resolve)))
  const gone = []
  void share.dispose().then(() => gone.push('share'))
  void owner.dispose().then(() => gone.push('owner'))
  await flush()
  expect(gone).toEqual([])
  finish()
  await flush()
  expect(gone).toEqual(['share', 'owner'])
})

test("a view of a promoted job's own jobs is the same as their list", async () => {
  const { jobs, owner, clock } = setUp()
  let steps
  const run = (_, self) => (
    self.jobs.start(createFakeJob({ owner: (steps = self.jobs.createOwner('steps')) })),
    handJob().job.run()
  )
  const call = jobs.runInForeground({ kind: 'bash', label: 'x', owner, run }, { promoteAfterMs: 5 })
  const [view, next] = [jobs.view(steps), vi.fn()]
  view.subscribe(next)
  clock.increment(5)
  const { snapshot } = await call
  await flush()
  expect(view.getSnapshot()).toEqual(jobs.list(steps))
  expect(next.mock.lastCall[0]).toMatchObject([{ parentId: snapshot.id }])
})

test.for(['watch', 'filter'])(
  '%s finds a line although the record is dropped as the job ends',
  async (method) => {
    const { jobs } = setUp({ maxFinishedJobsPerOwner: 0 })
    const log = createOutputLog()
    log.write('ready\n')
    const id = jobs.start({
      kind: 'bash',
      label: 'x',
      run: () => ({ log, cancel() {}, done: Promise.resolve({ status: 'completed' }) }),
    })
    const found = await (method === 'watch'
      ? jobs.watch(id, 10, undefined, { pattern: 'ready' })
      : jobs.filter(id, 'ready'))
    expect((found.line ?? found.lines?.[0])?.text).toBe('ready')
  },
)

test.for([
  ['succeeds', undefined],
  ['fails', 1],
])(
  'a record that is dropped during a wake that %s is told or counted, never both',
  async ([how, dropped]) => {
    const { jobs, owner, clock } = setUp({ maxFinishedJobsPerOwner: 1 })
    let endWake
    const notices = jobs.openNotices(owner, {
      wake: () => new Promise((resolve, reject) => (endWake = how === 'fails' ? reject : resolve)),
    })
    const finishOne = () => {
      const job = createFakeJob({ owner })
      jobs.start(job)
      return job.settle()
    }
    await finishOne()
    clock.increment(25)
    await finishOne()
    endWake()
    await flush()
    const batch = notices.take()
    expect([batch.map(({ id }) => id), batch.dropped]).toEqual([['bash-2'], dropped])
  },
)

test("a machine's own observers keep their order, and are its only ones", () => {
  const order = []
  const actor = createActor(
    createMachine({ invoke: { src: fromJob(() => createFakeJob()) }, on: { ping: {} } }),
  )
  const subscribe = vi.spyOn(actor, 'subscribe')
  for (const name of ['first', 'second']) actor.subscribe(() => order.push(name))
  actor.start().stop()
  expect([order.slice(0, 2), subscribe.mock.calls.length]).toEqual([['first', 'second'], 2])
})

test("starting a job in a machine's action brings no warning from XState", () => {
  const { jobs } = setUp()
  const warn = vi.spyOn(console, 'warn')
  const entry = () => {
    const owner = jobs.createOwner('bob')
    jobs.openNotices(owner)
    jobs.start(createFakeJob({ owner }))
  }
  createActor(createMachine({ entry })).start()
  expect(warn).not.toHaveBeenCalled()
})

test('a view that is read as an actor is sent an outcome gets the time of the ending too', async () => {
  const { jobs, owner, actors } = inspected()
  const id = jobs.start(handJob({ owner }).job)
  const view = jobs.view(owner)
  actors.get(id).send({ type: 'work.completed' })
  view.getSnapshot()
  await flush()
  expect(view.getSnapshot()).toEqual([{ ...jobs.get(id, owner), finishedAt: expect.any(Number) }])
})
