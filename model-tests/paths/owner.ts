import { expect } from 'vitest'
import { ownerMachine } from 'xstate-jobs'
import { openMemoryStore } from '../memory-store.js'
import { createHost, slowJob, track, verdictOn } from './host.js'
import { OwnerContract, stopTimeoutMs } from './owner-contract.js'
import { pathsOf } from './walk.js'

const memorable = ['promise is given', 'promise settles', 'promise settles in the teardown', 'overdue']

function movesIn({ value, context: { slots, attached } }, story) {
  const isOpen = value === 'current' || value === 'replaced'
  const [given, settled, settledLate, overdue] = memorable.map((move) => story.includes(move))
  const isPending = given && !settled && !settledLate
  return {
    'open with a stored job': story.length === 0 && 'job.restored',
    start: 'request.background',
    call: 'request.foreground',
    promote: isOpen && attached > 0 && 'job.promoted',
    'job ends': slots > 0 && 'job.ended',
    'call ends': attached > 0 && 'call.ended',
    replace: value === 'current' && 'replace',
    'promise is given': isOpen && !given && 'work.added',
    'promise comes too late': !isOpen && 'work.added',
    'promise settles': isOpen && isPending && 'work.ended',
    'promise settles in the teardown': !isOpen && isPending && 'work.ended',
    overdue: !isOpen && given && !overdue && 'work.overdue',
    disposal: 'dispose',
    shutdown: isOpen && 'suspend',
  }
}

export const ownerPaths = {
  machine: ownerMachine,
  find: () => pathsOf(ownerMachine, movesIn, { input: { limit: 1 }, memorable }),

  async follow({ createJobRegistry }, { story }) {
    const contract = new OwnerContract()
    const { host, jobs, moves, facts } = observeOwner(createJobRegistry)
    const told = []
    const play = async (name) => {
      told.push(name)
      const move = name.replace(' in the teardown', '')
      await host.make(moves[move])
      const expected = { heard: contract.play(move), ...contract.facts }
      expect({ heard: host.heard.splice(0), ...facts() }, told.join(', ')).toEqual(expected)
    }

    for (const move of story[0].startsWith('open') ? story : ['open', ...story]) await play(move)
    if (!contract.teardown) await play('disposal')
    while (contract.jobs.length > 0) await play('job ends')
    while (contract.calls.length > 0) await play('call ends')
    while (contract.promises > 0) await play('promise settles')
    await host.expectCleanEnd(jobs, told.join(', '))
  },
}

/** An owner with one slot and open notices, to which an earlier host has left an ending that is still untold. */
function observeOwner(createJobRegistry) {
  const [running, calls, promises] = [[], [], []]
  const jobCalled = (label, owner) =>
    slowJob((reason) => void heard.push(`cancel ${label}: ${reason}`), { label, owner })
  const reattach = () => (running.push(jobCalled('restored')), running[0].run())
  const host = createHost(openMemoryStore({ reattach }))
  const { clock, store, heard } = host
  const jobs = createJobRegistry({ ...host.options, maxConcurrentJobsPerOwner: 1, stopTimeoutMs })
  jobs.attachController('test')
  let owner, actor, disposal
  let runs = 0

  const leave = (label, standing) =>
    store.add(
      { id: `${label}-1`, kind: label, label, ownerSession: 'alice', reported: false, ...standing },
      1,
    )
  leave('earlier', { status: 'completed' })
  const nextJob = (among) => {
    const job = jobCalled(`job ${runs + 1}`, owner)
    job.promotedAt = 100 * (runs + 1)
    return { ...job, run: () => (runs++, heard.push(`run ${job.label}`), among.push(job), job.run()) }
  }

  const moves = {
    open() {
      owner = jobs.createOwner('alice')
      actor = host.actorsAtWork().find(({ id }) => id === 'owner')
      const notices = jobs.openNotices(owner)
      jobs.onChange(({ type, snapshot }) => heard.push(`${type} ${snapshot.label}`), owner)
      owner.signal.addEventListener('abort', () => {
        const reported = jobs.list(owner).every((job) => job.reported) ? 'all' : 'not all'
        const open = notices.take() ?? host.actorsAtWork().some(({ id }) => id === 'notices')
        heard.push(`signal aborted: ${reported} reported, notices ${open ? 'open' : 'closed'}`)
      })
    },
    'open with a stored job'() {
      leave('restored', { status: 'running', ticket: {}, stopTimeoutMs: 2 * stopTimeoutMs })
      moves.open()
    },
    start: () => jobs.start(nextJob(running)),
    call() {
      const job = nextJob(calls)
      jobs
        .runInForeground(job, { promoteAfterMs: Math.max(1, job.promotedAt - clock.now()) })
        // Its turn among the other promise callbacks is no part of the contract.
        .catch((error) => heard.unshift(`refused: ${error.code}`))
    },
    promote: () => (running.push(calls[0]), clock.advance(calls.shift().promotedAt - clock.now())),
    'job ends': () => running.shift().settle(),
    'call ends': () => calls.shift().settle(),
    replace: () => jobs.createOwner('alice'),
    'promise is given': () => owner.awaitOnDispose(new Promise((resolve) => promises.push(resolve))),
    'promise comes too late': () => owner.awaitOnDispose(new Promise(() => {})),
    'promise settles': () => promises.shift()(),
    overdue: () => clock.advance(stopTimeoutMs),
    disposal: () => (disposal = track(owner.dispose())),
    shutdown: () => (disposal = track(jobs.dispose())),
  }
  const facts = () => {
    const { status, context } = actor.getSnapshot()
    const steps = host.actionsOf(actor).filter((step) => !['admit', 'refuseAsFull'].includes(step))
    return {
      repeatedSteps: steps.filter((step, index) => steps.indexOf(step) !== index),
      start: verdictOn(jobs, owner),
      disposal: disposal?.result,
      listed: jobs.list(owner).map(({ label }) => label),
      stored: store.jobsOf('alice').map(({ label }) => label),
      inspected: status === 'done' ? undefined : { slots: context.slots, attached: context.attached },
    }
  }
  return { host, jobs, moves, facts }
}
