// Runs the job's chart: what each of its effects does, and how the work's outcome reaches it.
import { createActor } from 'xstate'
import { isTerminal } from '../../machines/contract/job.js'
import type { JobHooks } from '../../machines/contract/producer.js'
import { jobMachine } from '../../machines/job-machine.js'
import { jobEffects, type JobInput } from '../../machines/job-setup.js'
import { describe, parseOutcome, type Ending } from '../../machines/validation.js'
import { contain, ignore } from '../contain.js'
import { endingQuietly, interpreted, withKnownBeginning } from '../interpreted.js'
import { Interpreter, type Effects } from '../interpreter.js'
import { FinalOutput, StreamedOutput } from '../output/job-output.js'
import { remembering } from '../remembering.js'
import { now, startDeadline } from '../timer.js'
import { cutLoose } from '../xstate-internals.js'
import { publish } from './changes.js'
import type { JobRecord, LiveJob } from './records.js'
import { storeRunning } from './registration.js'
import { retain } from './retention.js'
import type { Runtime } from './runtime.js'
import { stopOrAbandon } from './stopping.js'

const machine = remembering(interpreted(jobMachine, jobEffects))
const logic = withKnownBeginning(endingQuietly(machine), {})

// Constants, because XState looks an event's type up several times, and a string built here would be hashed anew.
const endingEvents = { completed: 'work.completed', killed: 'work.killed', failed: 'work.failed' } as const

const longestLabel = 80

/** Until `run` has returned. */
const noWork: JobHooks = { cancel: ignore, done: new Promise(ignore) }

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
  interruptForDeadline: (job, { chart }, runtime) =>
    stopOrAbandon(runtime, job, 'interrupt', `timed out after ${chart.state.context.timeoutMs} ms`),
  interruptForShutdown: (job, _, runtime) => stopOrAbandon(runtime, job, 'interrupt', 'the host shut down'),
  detach(job, { hooks, chart }, { settings }) {
    contain(settings.warn, `job ${job.id}: detach`, () => hooks.persistence!.detach())
    cutLoose(chart.actor)
    chart.actor.stop()
  },
  register(job, _, runtime) {
    job.startOrder = runtime.sequence++
    job.owner.chart.send({ type: 'job.promoted' })
    storeRunning(runtime, job)
    const warning = job.output?.log.warning
    if (warning) runtime.settings.warn(`job ${job.id}: ${warning}`)
  },
  save: (job) => job.stored?.ticket !== undefined && job.save(),
  endOwnJobs(_, { ownOwners = [] }) {
    for (const owner of ownOwners) owner.chart.send({ type: 'dispose' })
  },
  commit(job, { keepResult }, runtime) {
    keepResult?.()
    job.state = job.standing
    job.finishOrder = runtime.sequence++
    job.output?.end()
    if (isTerminal(job.status)) {
      if (job.stored?.ticket !== undefined) job.stored = { journal: job.stored.journal }
      if (!job.reported && job.startOrder !== undefined) job.owner.untold.add(job)
    }
    job.save()
  },
  freeSlot: ({ owner }, { chart }) =>
    owner.chart.send({ type: chart.state.context.attached ? 'call.ended' : 'job.ended' }),
  releaseWaits: (job) => publish('waits', job.live ? 'started' : 'ended', [job]),
  announceStart: (job) => publish('listeners', 'started', [job]),
  announceStop: (job) => publish('listeners', 'stopping', [job]),
  announceEnd: (job) => publish('listeners', 'ended', [job]),
  announceDetach: (job) => publish('listeners', 'detached', [job]),
  tellOwner: (job) => publish('tellers', 'ended', [job]),
  retain: (job, _, runtime) => retain(runtime, job),
  warnOfOrphan: (job, { fault }, { settings }) =>
    settings.warn(`job ${job.id}: ${job.standing.detail}`, fault),
}

/** Gives the record an actor, which the caller starts once the work is enrolled. */
export function giveActor(runtime: Runtime, job: JobRecord, input: JobInput): LiveJob {
  const { inspectLabels } = runtime.settings
  const id = inspectLabels ? `${job.id}: ${job.label.slice(0, longestLabel)}` : job.id
  const parent = job.owner.chart.actor
  const actor = createActor(logic, { id, parent, input: inspectLabels ? { ...input, id: job.id } : input })
  const perform = (effect: keyof typeof effects) => effects[effect](job, live, runtime)
  const live: LiveJob = { chart: new Interpreter(actor, perform, runtime.settings.warn), hooks: noWork }
  return (job.state = live)
}

/** Ties running work to its record, and puts that in the registry's tables. */
export function enrol(runtime: Runtime, job: JobRecord, hooks: JobHooks, log = hooks.log, cursor = 0): void {
  const { warn } = runtime.settings
  job.live!.hooks = hooks
  if (log || hooks.readOutput) {
    // In the foreground, the caller is told.
    const warnHost: typeof warn = (message, cause) =>
      job.startOrder === undefined ? undefined : warn(`job ${job.id}: ${message}`, cause)
    job.output = new StreamedOutput(log, cursor).follow(hooks, runtime.clock, warnHost)
  }
  runtime.jobs.set(job.id, job)
  job.owner.jobs.add(job)
  settleWhenDone(runtime, job, hooks.done)
}

function settleWhenDone(runtime: Runtime, job: JobRecord, done: unknown): void {
  const fail = (what: string, error: unknown): void => {
    const detail = `${what}: ${describe(error)}`
    runtime.settings.warn(`job ${job.id}: ${detail}`, error)
    settle(runtime, job, { status: 'failed', detail, error })
  }
  // Adopting `done` also keeps a thenable from settling the job in the middle of `start` or `cancel`.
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

export function settle(runtime: Runtime, job: JobRecord, ending: Ending): void {
  const { status, detail, output, json, error, finishedAt = now(runtime.clock) } = ending
  const { live } = job
  if (!live) return
  // These must not reach an inspector, so they go round the chart, and are there when it sees the ending.
  const keepResult = (): void => {
    job.json = json
    if (error !== undefined) job.error = error
    if (output) job.output ??= new FinalOutput(output)
  }
  if (live.ownOwners?.size) live.keepResult = keepResult
  else keepResult()
  live.chart.send({ type: endingEvents[status], detail, at: finishedAt })
}
