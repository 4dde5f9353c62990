import { expect } from 'vitest'
import { jobMachine } from 'xstate-jobs'
import { createFakeJob } from 'xstate-jobs/testing'
import { jobEvents, jobReports } from './events.js'
import { createHost, neverMs, slowJob, track, verdictOn } from './host.js'
import { JobContract, limits } from './job-contract.js'
import { innermost, pathsOf } from './walk.js'

const interrupted = { type: 'cancelled', interruption: 'why' }
const teardownIn = (story) => story.find((move) => /^(disposal|shutdown)/.test(move))?.split(',')[0]

/** Every move is made in every state. The state only decides which events a move comes to. */
function movesIn({ value, context: { inForeground, owners = 0 } }, story, { persists }) {
  const phase = innermost(value)
  const runs = Boolean(value.running)
  const ifRunning = (...events) => (runs ? events : [])
  const ifListed = (event) => (inForeground ? [] : event)
  const ifOwnerIsOpen = (events) => (teardownIn(story) ? [] : events)
  const shutdown =
    persists && !inForeground ? { type: 'shutdown', outlivesHost: true } : ifRunning('shutdown', interrupted)
  const timer = (afterDeadline) =>
    phase === 'foreground' ? 'promote' : runs ? ['deadline', afterDeadline] : 'overdue'
  return {
    kill: ifListed('cancelled'),
    'kill, and cancel throws': [],
    interrupt: ifListed(interrupted),
    'interrupt again': ifListed(interrupted),
    'abort the call': inForeground && !story.includes('abort the call') ? 'cancelled' : [],
    'time passes': timer(interrupted),
    'time passes, and cancel throws': timer('abandon'),
    disposal: ifOwnerIsOpen('cancelled'),
    'disposal, and cancel throws': ifOwnerIsOpen('abandon'),
    shutdown: ifOwnerIsOpen(shutdown),
    // Two are enough to tell the last from the others.
    'own job starts': owners < 2 && 'owner.opened',
    'own job goes': owners > 0 ? 'owner.closed' : [],
    completed: 'work.completed',
    'exit 1': 'work.unsuccessful',
    killed: 'work.killed',
    failed: 'work.failed',
    ...Object.fromEntries(Object.entries(jobEvents).map(([type, event]) => [`send ${type}`, event])),
    'send stop, and cancel throws': ifRunning('stop', 'abandon'),
    'send deadline': ifRunning('deadline', interrupted),
    'send shutdown': shutdown,
  }
}

/** The wording of a detail makes no new place. */
function placeOf({ value, context: { inForeground, owners, outcome, interruption } }, story) {
  const isInterrupted = !outcome && Boolean(interruption)
  return [value, Boolean(inForeground), owners || 0, outcome, isInterrupted, teardownIn(story)]
}

export const jobPaths = {
  machine: jobMachine,
  find: () =>
    [{}, { persists: true }, { inForeground: true, persists: true }].flatMap((input) =>
      pathsOf(jobMachine, movesIn, { input, placeOf, pastTheEnd: true }),
    ),

  async follow({ createJobRegistry }, { input, story }) {
    const contract = new JobContract(input)
    const host = createHost()
    const { jobs, moves, facts, entered } = await observeJob(createJobRegistry, host, input)
    const told = []
    const play = async (move) => {
      told.push(move)
      await host.make(() => moves(move, contract))
      const heard = host.heard.splice(0).map((line) => line.replace(/^warning: job \S+/, 'warning:'))
      const expected = { ...contract.play(move, host.clock.now()), ...contract.facts }
      expect({ heard, entered: entered(), ...facts() }, told.join('; ')).toEqual(expected)
      // So that a bound which a later request extended would show.
      await host.clock.advance(1)
    }

    for (const move of ['begin', ...story]) await play(move)
    if (contract.isLive && !contract.outcome && contract.phase !== 'detaching') await play('completed')
    while (contract.ownJobs.length > 0) await play('own job goes')
    await host.expectCleanEnd(jobs, told.join('; '))
  },
}

/** One job, with a wait on it, whose owner has one slot and keeps one record. An earlier job has that record. */
async function observeJob(createJobRegistry, host, { inForeground, persists }) {
  const { clock, store, heard, options } = host
  const jobs = createJobRegistry({ ...options, maxConcurrentJobsPerOwner: 1, maxFinishedJobsPerOwner: 1 })
  jobs.attachController('test')
  const owner = jobs.createOwner('alice')
  const earlier = createFakeJob({ owner, kind: 'earlier' })
  jobs.kill(jobs.start(earlier), owner)
  await earlier.settle()

  const id = 'bash-1'
  const [abort, ownJobs] = [new AbortController(), []]
  let actor, view, wait, call, cancelThrows
  const hear = (type, { kind, status, reported }) => {
    const slot =
      { admitted: 'slot free', 'limit-reached': 'slot taken' }[verdictOn(jobs, owner)] ?? 'no start'
    heard.push(`${type}: ${kind === 'earlier' ? kind : `${status}, ${reported ? 'reported, ' : ''}${slot}`}`)
    if (type === 'started') wait = track(jobs.wait(id, neverMs, owner), endingOf)
  }
  jobs.onChange(({ type, snapshot }) => hear(type, snapshot), owner)
  jobs.onJobDone((snapshot) => hear('done', snapshot), owner)

  const onCancel = (reason) => {
    heard.push(`cancel: ${reason}`)
    if (cancelThrows) throw new Error('stuck')
  }
  const send = (event) => actor.getSnapshot().status === 'active' && actor.send(event)
  // The actor is stopped once `detach` returns, so this is the only moment at which a detached job can get an event.
  const detach = () => {
    heard.push('detach')
    for (const event of [...Object.values(jobEvents), ...jobReports]) send(event)
  }
  const persistence = { ticket: { producer: 'fake' }, commit() {}, detach }
  const hooks = (self) => ((view = self.jobs), persists && { persistence })
  const { promoteAfterMs, ...bounds } = limits
  const job = slowJob(onCancel, { owner, hooks, ...bounds })
  const ends = (status, detail, data?) => () => job.settle({ status, detail, data })

  const byName = {
    begin() {
      if (inForeground) {
        const answer = jobs.runInForeground(job, { promoteAfterMs, signal: abort.signal })
        call = track(answer, ({ snapshot }) => endingOf(snapshot))
      } else jobs.start(job)
      actor = host.actorsAtWork().at(-1)
      host.statesEnteredBy(actor)
    },
    kill() {
      try {
        jobs.kill(id, owner, 'not needed')
      } catch (error) {
        if (error.name === 'JobError') throw error
        heard.push(`threw: ${error.message}`)
      }
    },
    interrupt: () => jobs.interrupt(id, owner, 'user left'),
    'interrupt again': () => jobs.interrupt(id, owner, 'host restarts'),
    'abort the call': () => abort.abort(),
    'time passes': ({ dueAt }) => clock.advance(dueAt - clock.now()),
    disposal: () => void owner.dispose(),
    shutdown: () => void jobs.dispose(),
    'own job starts'() {
      const declaration = { owner: view.createOwner('inner'), kind: 'own' }
      ownJobs.push(slowJob((reason) => void heard.push(`own job's cancel: ${reason}`), declaration))
      view.start(ownJobs.at(-1))
    },
    'own job goes'() {
      void ownJobs[0]?.owner.dispose()
      return ownJobs.shift()?.settle()
    },
    completed: ends('completed', 'exit code: 0', { exitCode: 0 }),
    'exit 1': ends('completed', 'exit code: 1', { exitCode: 1 }),
    killed: ends('killed', 'SIGTERM'),
    failed: ends('failed', 'no disk'),
    ...Object.fromEntries(
      Object.entries(jobEvents).map(([type, event]) => [`send ${type}`, () => send(event)]),
    ),
    'send shutdown': ({ outlivesHost }) => send({ type: 'shutdown', outlivesHost }),
  }
  const moves = (move, contract) => {
    const [name, twist] = move.split(', and ')
    cancelThrows = twist === 'cancel throws'
    return byName[name](contract)
  }
  const facts = () => {
    const stored = store.disk.jobs[id]?.status
    const live = !persists && ['running', 'stopping'].includes(stored)
    const { succeeded } = actor.getSnapshot().context
    return { succeeded, wait: wait?.result, call: call?.result, stored: live ? 'live' : stored }
  }
  return { jobs, moves, facts, entered: () => host.statesEnteredBy(actor) }
}

const endingOf = ({ status, detail, finishedAt }) => ({ status, detail, finishedAt })
