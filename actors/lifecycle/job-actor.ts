// Runs the job's chart: what each of its effects does, and how the work's outcome reaches it.
import { isTerminal, succeeded } from '../../machines/contract/job.js'
import type { JobHooks } from '../../machines/contract/producer.js'
import { jobMachine } from '../../machines/job-machine.js'
import { jobEffects, type JobInput } from '../../machines/job-setup.js'
import { describe, parseOutcome, type Ending } from '../../machines/validation.js'
import { callSafely, ignore } from '../call-safely.js'
import { FinalOutput, StreamedOutput } from '../output/job-output.js'
import { announce, announceEnding } from '../state/announcements.js'
import type { JobRecord, LiveJob, OwnerRecord } from '../state/records.js'
import type { Runtime } from '../state/runtime.js'
import { now, startDeadline } from '../timer.js'
import { createChild, stopActor } from '../xstate/actor-tree.js'
import { ChartRunner, withEffects, type Effects } from '../xstate/chart-runner.js'
import { retain } from './retention.js'
import { cancelOrAbandon, stopOrAbandon } from './stop.js'
import { storeLiveJob } from './storing.js'

const logic = withEffects(jobMachine, jobEffects)

const effects: Effects<typeof jobEffects, [JobRecord, LiveJob, Runtime]> = {
  startDeadline(_, live, { clock }) {
    if (live.deadlineMs === undefined) return
    live.clearTimer = startDeadline(clock, live.deadlineMs, () => live.chart.send({ type: 'deadline' }))
  },
  startStopTimer(_, live, { clock }) {
    const overdue = () => live.chart.send({ type: 'overdue', at: now(clock) })
    live.clearTimer = startDeadline(clock, live.chart.state.context.stopTimeoutMs!, overdue)
  },
  clearTimer: (_, live) => live.clearTimer?.(),
  cancelWork: (job, { chart }, runtime) => cancelOrAbandon(runtime, job, chart.state.context.interruption),
  interruptForDeadline: (job, { chart }, runtime) =>
    stopOrAbandon(runtime, job, 'interrupt', `timed out after ${chart.state.context.timeoutMs} ms`),
  interruptForShutdown: (job, _, runtime) => stopOrAbandon(runtime, job, 'interrupt', 'the host shut down'),
  detach(job, { hooks, chart }, { settings }) {
    callSafely(settings.warn, `job ${job.id}: detach`, () => hooks.persistence!.detach())
    stopActor(chart.actor)
  },
  moveToBackground(job, { startedWith }, runtime) {
    job.startOrder = runtime.sequence++
    startedWith.count({ type: 'job.promoted' })
    storeLiveJob(runtime, job)
    // Its own jobs now have another `parentId`.
    runtime.refreshViews()
    const warning = job.output?.log.warning
    if (warning) runtime.settings.warn(`job ${job.id}: ${warning}`)
  },
  save: (job) => job.stored?.ticket !== undefined && job.save(),
  endOwnJobs(_, { childOwners = [] }) {
    for (const owner of childOwners) owner.chart.send({ type: 'dispose' })
  },
  closeRecord(job, { startedWith }, runtime) {
    const state = (job.finalState = job.state)
    job.live = undefined
    job.finishOrder = runtime.sequence++
    startedWith.liveJobs.delete(job)
    job.output?.end()
    if (isTerminal(state.status)) {
      // An event that was sent straight to the actor may have no time.
      state.finishedAt ??= now(runtime.clock)
      if (job.stored?.ticket !== undefined) job.stored = { journal: job.stored.journal }
      if (!job.reported && job.isListed) job.owner.unreported.add(job)
    }
    job.save()
  },
  freeSlot: (job, { startedWith }) =>
    startedWith.count({ type: job.isListed ? 'job.ended' : 'foreground.ended' }),
  releaseWaits(_, { waits }) {
    for (const release of Array.from(waits ?? [])) if (waits!.has(release)) release()
  },
  announceStart: (job, _, runtime) => announce(runtime, 'started', [job]),
  announceStop: (job, _, runtime) => announce(runtime, 'stopping', [job]),
  announceEnd: (job, _, runtime) => announceEnding(runtime, job, () => retain(runtime, job)),
  announceDetach: (job, _, runtime) => announce(runtime, 'detached', [job]),
  warnOfOrphan: (job, { chart, cancelError }, { settings }) =>
    settings.warn(`job ${job.id}: ${chart.state.context.detail}`, cancelError),
}

const longestLabel = 80

/** The hooks of a job whose `run` has yet to return, or whose work was lost. */
export const noWork = (): JobHooks => ({ cancel: ignore, done: new Promise(ignore) })
const hooksUntilRun = noWork()

/** Gives the record an actor. The caller attaches the work, and then starts the actor. */
export function createJobActor(
  runtime: Runtime,
  job: JobRecord,
  startedWith: OwnerRecord,
  input: JobInput,
): LiveJob {
  const { inspectLabels, warn } = runtime.settings
  const id = inspectLabels ? `${job.id}: ${job.label.slice(0, longestLabel)}` : job.id
  const actor = createChild(
    startedWith.chart.actor,
    id,
    logic,
    inspectLabels ? { ...input, id: job.id } : input,
  )
  const perform = (effect: keyof typeof effects) => effects[effect](job, live, runtime)
  const live: LiveJob = { chart: new ChartRunner(actor, perform, warn), startedWith, hooks: hooksUntilRun }
  return (job.live = live)
}

/** Ties running work to its record, and puts the record in the registry's tables. */
export function attachWork(
  runtime: Runtime,
  job: JobRecord,
  hooks: JobHooks,
  log = hooks.log,
  cursor = 0,
): void {
  const { warn } = runtime.settings
  const live = job.live!
  live.hooks = hooks
  job.terminal = hooks.terminal ?? job.terminal
  if (log || hooks.readOutput) {
    // In the foreground, it is the caller who is told.
    const warnHost: typeof warn = (message, cause) =>
      job.isListed ? warn(`job ${job.id}: ${message}`, cause) : undefined
    job.stream = new StreamedOutput(log, cursor).follow(hooks, runtime.clock, warnHost)
  }
  runtime.jobs.set(job.id, job)
  job.owner.jobs.add(job)
  live.startedWith.liveJobs.add(job)
  settleWhenDone(runtime, job, hooks.done)
}

function settleWhenDone(runtime: Runtime, job: JobRecord, done: unknown): void {
  const fail = (what: string, error: unknown): void => {
    const detail = `${what}: ${describe(error)}`
    runtime.settings.warn(`job ${job.id}: ${detail}`, error)
    settle(runtime, job, { status: 'failed', detail, error })
  }
  // `Promise.resolve` also keeps a thenable from settling the job in the middle of `start` or `cancel`.
  Promise.resolve(done).then(
    (value) => {
      let ending: Ending
      try {
        ending = parseOutcome(value)
      } catch (error) {
        return fail('done gave no outcome', error)
      }
      settle(runtime, job, ending)
    },
    (error: unknown) => fail('done rejected', error),
  )
}

// Constants, because XState looks an event's type up several times, and a string built here would be hashed anew.
const outcomeEvents = { completed: 'work.completed', killed: 'work.killed', failed: 'work.failed' } as const

function eventFor({ status, json }: Ending) {
  const isUnsuccessful = status === 'completed' && !succeeded({ status, data: json })
  return isUnsuccessful ? 'work.unsuccessful' : outcomeEvents[status]
}

/** Offers the chart the work's outcome. If the job already has one, this changes nothing. */
export function settle(runtime: Runtime, job: JobRecord, ending: Ending): void {
  const { detail, output, json, error, finishedAt = now(runtime.clock) } = ending
  const chart = job.live?.chart
  if (!chart || chart.state.context.outcome) return
  if (output || json !== undefined || error !== undefined) {
    job.result = { json, error, output: output ? new FinalOutput(output) : undefined }
  }
  chart.send({ type: eventFor(ending), detail, at: finishedAt })
}
