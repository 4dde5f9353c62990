import { expect } from 'vitest'
import { jobMachine } from 'xstate-jobs'
import { createFakeJob } from 'xstate-jobs/testing'
import { createHost, neverMs, slowJob, track, verdictOn } from './host.js'
import { JobContract, limits } from './job-contract.js'
import { pathsOf } from './walk.js'

const stop = (interruption) => ({ type: 'stop', interruption })

function movesIn({ value, context: { attached, owners = 0, ending, outlivesHost } }, story) {
  const runs = value === 'running'
  const inBackground = !attached && !story.includes('shutdown')
  if (outlivesHost && story.includes('shutdown')) return {}
  return {
    persist: story.length === 0 && !attached && 'handed.over',
    promote: runs && attached && 'promote',
    'abort the call': attached && !story.includes('abort the call') && stop(),
    kill: !attached && stop(),
    interrupt: !attached && stop('user left'),
    'interrupt again': !attached && !runs && stop('host restarts'),
    deadline: runs && inBackground && ['deadline', stop('timed out')],
    'deadline, and cancel throws': runs && inBackground && ['deadline', 'abandon'],
    'disposal, and cancel throws': inBackground && 'abandon',
    shutdown: runs && inBackground && (outlivesHost ? 'shutdown' : ['shutdown', stop('shutdown')]),
    overdue: !runs && 'overdue',
    'own job starts': runs && owners < 2 && 'owner.opened',
    'own job goes': owners > 0 && 'owner.closed',
    completed: !ending && 'work.completed',
    killed: !ending && 'work.killed',
    failed: !ending && 'work.failed',
  }
}

export const jobPaths = {
  machine: jobMachine,
  find: () =>
    [{}, { attached: true }].flatMap((input) =>
      pathsOf(jobMachine, movesIn, { input, memorable: ['shutdown'] }),
    ),

  async follow({ createJobRegistry }, { input, story }) {
    const manner = { inForeground: input.attached, persists: story[0] === 'persist' }
    const contract = new JobContract(manner)
    const host = createHost()
    const { jobs, moves, facts } = await observeJob(createJobRegistry, host, manner)
    const told = []
    const play = async (move) => {
      told.push(move)
      await host.make(moves[move])
      const heard = host.heard.splice(0).map((line) => line.replace(/^warning: job \S+/, 'warning:'))
      const expected = { heard: contract.play(move, host.clock.now()), ...contract.facts }
      expect({ heard, ...facts() }, told.join(', ')).toEqual(expected)
      // So that a bound which a later request extended would show.
      await host.clock.advance(1)
    }

    for (const move of ['begin', ...story]) if (move !== 'persist') await play(move)
    if (contract.isLive && !contract.outcome) await play('completed')
    while (contract.ownJobs.length > 0) await play('own job goes')
    await host.expectCleanEnd(jobs, told.join(', '))
  },
}

/** One job, with a wait on it, whose owner has one slot and keeps one record. An earlier job has that record. */
async function observeJob(createJobRegistry, { clock, store, heard, options }, { inForeground, persists }) {
  const jobs = createJobRegistry({ ...options, maxConcurrentJobsPerOwner: 1, maxFinishedJobsPerOwner: 1 })
  jobs.attachController('test')
  const owner = jobs.createOwner('alice')
  const earlier = createFakeJob({ owner, kind: 'earlier' })
  jobs.kill(jobs.start(earlier), owner)
  await earlier.settle()

  const id = 'bash-1'
  const [abort, ownJobs] = [new AbortController(), []]
  let view, wait, call, cancelThrows, stoppingSince
  const hear = (type, { kind, status, reported }) => {
    const slot =
      { admitted: 'slot free', 'limit-reached': 'slot taken' }[verdictOn(jobs, owner)] ?? 'no start'
    heard.push(`${type}: ${kind === 'earlier' ? kind : `${status}, ${reported ? 'reported, ' : ''}${slot}`}`)
    if (type === 'started') wait = track(jobs.wait(id, neverMs, owner), endingOf)
  }
  jobs.onChange(({ type, snapshot }) => hear(type, snapshot), owner)
  jobs.onJobDone((snapshot) => hear('done', snapshot), owner)

  const onCancel = (reason) => {
    stoppingSince ??= clock.now()
    heard.push(`cancel: ${reason}`)
    if (cancelThrows) throw new Error('stuck')
  }
  const persistence = { ticket: { producer: 'fake' }, commit() {}, detach: () => heard.push('detach') }
  const hooks = (self) => ((view = self.jobs), persists && { persistence })
  const { promoteAfterMs, ...bounds } = limits
  const job = slowJob(onCancel, { owner, hooks, ...bounds })
  const until = (time) => clock.advance(time - clock.now())
  const ends = (status, detail) => () => ((stoppingSince ??= clock.now()), job.settle({ status, detail }))

  const moves = {
    begin() {
      if (!inForeground) return jobs.start(job)
      const answer = jobs.runInForeground(job, { promoteAfterMs, signal: abort.signal })
      call = track(answer, ({ snapshot }) => endingOf(snapshot))
    },
    promote: () => until(promoteAfterMs),
    'abort the call': () => abort.abort(),
    kill: () => jobs.kill(id, owner, 'not needed'),
    interrupt: () => jobs.interrupt(id, owner, 'user left'),
    'interrupt again': () => jobs.interrupt(id, owner, 'host restarts'),
    deadline: () => until(limits.timeoutMs),
    'deadline, and cancel throws': () => ((cancelThrows = true), until(limits.timeoutMs)),
    'disposal, and cancel throws': () => ((cancelThrows = true), void owner.dispose()),
    shutdown: () => void jobs.dispose(),
    overdue: () => until(stoppingSince + limits.stopTimeoutMs),
    'own job starts'() {
      const declaration = { owner: view.createOwner('inner'), kind: 'own' }
      ownJobs.push(slowJob((reason) => void heard.push(`own job's cancel: ${reason}`), declaration))
      view.start(ownJobs.at(-1))
    },
    'own job goes'() {
      void ownJobs[0].owner.dispose()
      return ownJobs.shift().settle()
    },
    completed: ends('completed', 'exit code: 3'),
    killed: ends('killed'),
    failed: ends('failed', 'no disk'),
  }
  const facts = () => {
    const stored = store.disk.jobs[id]?.status
    const live = !persists && ['running', 'stopping'].includes(stored)
    return { wait: wait?.result, call: call?.result, stored: live ? 'live' : stored }
  }
  return { jobs, moves, facts }
}

const endingOf = ({ status, detail, finishedAt }) => ({ status, detail, finishedAt })
