import { expect } from 'vitest'
import { createActor, createMachine } from 'xstate'
import { registryMachine } from 'xstate-jobs'
import { createHost, slowJob, track, verdictOn } from './host.js'
import { pathsOf } from './walk.js'

const closings = ['dispose()', 'the parent sends close', 'the parent stops']

const movesIn = ({ value }) => ({
  ...Object.fromEntries(closings.map((move) => [move, 'close'])),
  'the last job ends': value === 'draining' && ['owners.closed', 'store.closed'],
})

// From docs/reference/registry.md. Each request also fails every later check, so the answers show the order of the checks.
const whileOpen = ['no-controller', 'invalid-job', 'stale-owner', 'limit-reached', 'admitted', 'created']
const onceClosing = whileOpen.map(() => 'closed')

export const registryPaths = {
  machine: registryMachine,
  find: () =>
    [{ hasStore: true }, { hasStore: false }].flatMap((input) =>
      pathsOf(registryMachine, movesIn, { input, memorable: closings }),
    ),

  async follow(core, { input: { hasStore }, story }) {
    const host = createHost()
    const { moves, answers, disposal } = observeRegistry(core, host, hasStore)
    expect([answers(), host.heard.splice(0)], 'while open').toEqual([whileOpen, []])

    const reason = hasStore ? 'the host shut down' : 'registry disposed'
    // No `cancel` finds another owner still open, and `onJobDone` is silent.
    const closing = ['bob', 'carol'].flatMap((id) => [
      `cancel ${id}: ${reason}, all refused`,
      `stopping ${id}`,
    ])
    const ending = ['ended bob', 'ended carol', 'removed bob', 'removed carol']
    if (!story.includes('the parent stops')) ending.push(`onDone, store ${hasStore ? 'closed' : 'unused'}`)

    for (const [index, move] of [...story, 'the last job ends'].entries()) {
      if (story[index - 1] === 'the last job ends') break
      await host.make(moves[move])
      const isOver = move === 'the last job ends'
      expect(
        [host.heard.splice(0), answers(), await disposal(), host.store.isClosed],
        story.join(', '),
      ).toEqual([
        isOver ? ending : index === 0 ? closing : [],
        onceClosing,
        isOver ? 'resolved' : 'pending',
        isOver && hasStore,
      ])
    }
    expect([host.clock.pendingTimers, host.actorsAtWork()]).toEqual([0, []])
  },
}

/** A registry under a parent machine, in which two owners have their only slots taken. */
function observeRegistry({ fromRegistry, registryOf }, { options, heard, store, make }, hasStore) {
  const { inspect, ...given } = { ...options, store: hasStore ? store : undefined }
  const src = fromRegistry({ ...given, maxConcurrentJobsPerOwner: 1 })
  const actions = () => heard.push(`onDone, store ${store.isClosed ? 'closed' : 'unused'}`)
  const machine = createMachine({
    invoke: { id: 'jobs', src, onDone: { target: '.over', actions } },
    initial: 'working',
    states: { working: {}, over: { type: 'final' } },
  })
  const parent = createActor(machine, { inspect }).start()
  const ref = parent.getSnapshot().children.jobs
  const jobs = registryOf(ref)

  let answers = () => []
  const scope = jobs.createScope()
  scope.attachController('test')
  const owners = {}
  const work = ['bob', 'carol'].map((id) => {
    const onCancel = (reason) => {
      const refused = answers().every((answer) => answer === 'closed') ? 'all' : 'not all'
      heard.push(`cancel ${id}: ${reason}, ${refused} refused`)
    }
    const job = slowJob(onCancel, { owner: (owners[id] = jobs.createOwner(id, { scope })) })
    jobs.start(job)
    return job
  })
  const [unserved, , free] = [
    jobs.createOwner('dan'),
    jobs.createOwner('dan'),
    jobs.createOwner('bob', { scope }),
  ]
  jobs.onChange(({ type, owner }) => heard.push(`${type} ${owner.id}`))
  jobs.onJobDone(({ ownerSession }) => heard.push(`done ${ownerSession}`))
  const creating = () => {
    try {
      return jobs.createOwner('eve') && 'created'
    } catch (error) {
      return error.code
    }
  }
  answers = () => [
    ...[unserved, owners.bob].map((owner) => verdictOn(jobs, owner, { label: '' })),
    ...[owners.bob, owners.carol, free].map((owner) => verdictOn(jobs, owner)),
    creating(),
  ]

  const moves = {
    'dispose()': () => void jobs.dispose(),
    'the parent sends close': () => ref.getSnapshot().status === 'active' && ref.send({ type: 'close' }),
    'the parent stops': () => parent.stop(),
    'the last job ends': () => Promise.all(work.map((job) => job.settle({ status: 'killed' }))),
  }
  const disposal = async () => {
    const tracked = track(jobs.dispose())
    await make(() => {})
    return tracked.result
  }
  return { moves, answers, disposal }
}
