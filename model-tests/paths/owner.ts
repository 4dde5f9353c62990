import { expect } from 'vitest'
import { ownerMachine } from 'xstate-jobs'
import { openMemoryStore } from '../memory-store.js'
import { ownerEvents } from './events.js'
import { createHost, neverMs, slowJob, track, verdictOn } from './host.js'
import { OwnerContract, shareReason, stopTimeoutMs } from './owner-contract.js'
import { pathsOf } from './walk.js'

/** Every move is made in every state. The state only decides which events a move comes to. */
function movesIn(state, story, { isShare }) {
  const { slots, foreground, owners, promises } = state.context
  const isOpen = state.hasTag('open')
  const when = (condition, ...events) => (condition ? events : [])
  const common = {
    start: 'request.background',
    call: 'request.foreground',
    promote: when(foreground > 0, 'job.promoted'),
    'job ends': when(slots > 0, 'job.ended'),
    'call ends': when(foreground > 0, 'foreground.ended'),
    replace: 'replace',
    // One at a time is enough, here and for shares.
    'promise is given': !(isOpen && promises > 0) && 'promise.added',
    'promise settles': when(!isOpen || promises > 0, 'promise.settled'),
    // An open owner has no timer, so it is only sent the event.
    overdue: !isOpen && [...when(promises > 0, 'promise.overdue'), ...when(owners > 0, 'owner.closed')],
    disposal: 'dispose',
    shutdown: 'suspend',
    ...Object.fromEntries(ownerEvents.map((type) => [`send ${type}`, type])),
  }
  if (isShare) return { ...common, 'the owner calls': [], "the owner's disposal": 'dispose' }
  return {
    ...common,
    'open with a stored job': story.length === 0 && 'job.inherited',
    'a busy share opens': isOpen ? owners === 0 && 'owner.opened' : ['owner.opened', 'owner.closed'],
    'the busy share goes': when(owners > 0, 'owner.closed'),
  }
}

/** A promise that was given up on is no longer counted, but it may yet settle. */
function placeOf({ value, context, status }, story) {
  const lastOfPromise = story.findLast((move) => /^promise (is given|settles)/.test(move))
  const isPending = status === 'active' && lastOfPromise === 'promise is given'
  const wasAwaited =
    story.indexOf('promise is given') < story.findIndex((move) => /dispos|shutdown/.test(move))
  return [value, context, isPending && wasAwaited, story.includes('the owner calls')]
}

export const ownerPaths = {
  machine: ownerMachine,
  find: () =>
    [{ limit: 1 }, { limit: 1, isShare: true }].flatMap((input) =>
      pathsOf(ownerMachine, movesIn, { input, placeOf, pastTheEnd: true }),
    ),

  async follow({ createJobRegistry }, { input, story }) {
    const contract = new OwnerContract(input)
    const { host, jobs, moves, facts } = observeOwner(createJobRegistry, input)
    const told = []
    const play = async (move) => {
      told.push(move)
      await host.make(moves[move])
      const expected = { heard: contract.play(move), ...contract.facts }
      expect({ heard: host.heard.splice(0), ...facts() }, told.join(', ')).toEqual(expected)
    }

    for (const move of story[0].startsWith('open') ? story : ['open', ...story]) await play(move)
    if (!contract.subject.teardown) await play('disposal')
    while (contract.jobs.length > 0) await play('job ends')
    while (contract.calls.length > 0) await play('call ends')
    while (contract.subject.promises > 0) await play('promise settles')
    while (contract.otherShares.length > 0) await play('the busy share goes')
    while (contract.live.length > 0) await play("the owner's call ends")
    await host.expectCleanEnd(jobs, told.join(', '))
  },
}

/** An owner with one slot and open notices, to which an earlier host has left an ending that is still untold. */
function observeOwner(createJobRegistry, { isShare }) {
  const [running, calls, ownersCalls, promises, busyShares] = [[], [], [], [], []]
  const jobCalled = (label, owner?) =>
    slowJob((reason) => void heard.push(`cancel ${label}: ${reason}`), { label, owner })
  const reattach = () => (running.push(jobCalled('restored')), running[0].run())
  const host = createHost(openMemoryStore({ reattach }))
  const { clock, store, heard } = host
  const jobs = createJobRegistry({ ...host.options, maxConcurrentJobsPerOwner: 1, stopTimeoutMs })
  jobs.attachController('test')
  let owner, ownerActor, subject, subjectActor, disposal
  let runs = 0

  const leave = (label, standing) =>
    store.add(
      { id: `${label}-1`, kind: label, label, ownerSession: 'alice', reported: false, ...standing },
      1,
    )
  leave('earlier', { status: 'completed' })
  const nextJob = (among, handle = subject) => {
    const job = jobCalled(`job ${runs + 1}`, handle)
    job.order = runs + 1
    job.promotedAt = clock.now() + 100 * job.order
    return { ...job, run: () => (runs++, heard.push(`run ${job.label}`), among.push(job), job.run()) }
  }
  const call = (job, options?) =>
    // Its turn among the other promise callbacks is no part of the contract.
    void jobs.runInForeground(job, options).catch((error) => heard.unshift(`refused: ${error.code}`))
  const send = (type) => subjectActor.getSnapshot().status === 'active' && subjectActor.send({ type })

  const moves = {
    open() {
      subject = owner = jobs.createOwner('alice')
      subjectActor = ownerActor = host.actorsAtWork().find(({ id }) => id === 'owner')
      const notices = jobs.openNotices(owner)
      jobs.onChange(({ type, snapshot }) => heard.push(`${type} ${snapshot.label}`), owner)
      owner.signal.addEventListener('abort', () => {
        const reported = jobs.list(owner).every((job) => job.reported) ? 'all' : 'not all'
        const open = notices.take() ?? host.actorsAtWork().some(({ id }) => id === 'notices')
        heard.push(`signal aborted: ${reported} reported, notices ${open ? 'open' : 'closed'}`)
      })
      if (!isShare) return
      subject = jobs.shareOwner(owner, shareReason)
      subjectActor = host.actorsAtWork().find(({ id }) => id === 'share')
      const { signal } = subject
      signal.addEventListener('abort', () => heard.push(`share's signal aborted: ${signal.reason.message}`))
    },
    'open with a stored job'() {
      leave('restored', { status: 'running', ticket: {}, stopTimeoutMs: neverMs })
      moves.open()
    },
    start: () => jobs.start(nextJob(running)),
    call() {
      const job = nextJob(calls)
      call(job, { promoteAfterMs: job.promotedAt - clock.now() })
    },
    'the owner calls': () => call(nextJob(ownersCalls, owner)),
    promote() {
      if (calls.length === 0) return
      const { promotedAt } = calls[0]
      if (!subject.signal.aborted) running.push(calls.shift())
      running.sort((a, b) => (a.order ?? 0) - (b.order ?? 0))
      return clock.advance(Math.max(0, promotedAt - clock.now()))
    },
    'job ends': () => running.shift()?.settle(),
    'call ends': () => calls.shift()?.settle(),
    "the owner's call ends": () => ownersCalls.shift().settle(),
    replace: () => jobs.createOwner('alice'),
    'promise is given': () =>
      subject.awaitOnDispose(new Promise((resolve) => subject.signal.aborted || promises.push(resolve))),
    'promise settles': () => promises.shift()?.(),
    overdue: () => clock.advance(stopTimeoutMs),
    'a busy share opens'() {
      const share = jobs.shareOwner(owner)
      share.awaitOnDispose(new Promise((resolve) => busyShares.push(() => resolve(void share.dispose()))))
    },
    'the busy share goes': () => busyShares.shift()?.(),
    disposal: () => (disposal = track(subject.dispose())),
    "the owner's disposal": () => (disposal = track(owner.dispose())),
    shutdown: () => (disposal = track(jobs.dispose())),
    ...Object.fromEntries(ownerEvents.map((type) => [`send ${type}`, () => send(type)])),
  }
  const facts = () => {
    const { status, context } = ownerActor.getSnapshot()
    const steps = host.actionsOf(subjectActor)
    return {
      repeatedSteps: steps.filter((step, index) => steps.indexOf(step) !== index),
      start: verdictOn(jobs, subject),
      disposal: disposal?.result,
      listed: jobs.list(owner).map(({ label }) => label),
      stored: store.jobsOf('alice').map(({ label }) => label),
      inspected: status === 'done' ? undefined : { slots: context.slots, foreground: context.foreground },
    }
  }
  return { host, jobs, moves, facts }
}
