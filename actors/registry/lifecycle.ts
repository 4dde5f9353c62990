// Every event that a job's actor receives is sent from here.
import { isTerminal } from '../../machines/contract/job.js'
import type { StopResult } from '../../machines/contract/registry.js'
import type { JobEvent } from '../../machines/job-machine.js'
import { describe, parseOutcome, type Ending } from '../../machines/validation.js'
import { contain } from '../contain.js'
import { JobError } from '../job-error.js'
import { FinalOutput } from '../output/job-output.js'
import { now, startDeadline } from '../timer.js'
import { sendToSurvivor } from '../xstate-internals.js'
import { announce } from './announce.js'
import type { JobRecord, LiveJob } from './job-record.js'
import type { Runtime } from './runtime.js'

/** Whoever kills a job knows that it ends. The owner of an interrupted job has yet to be told. */
type Manner = 'kill' | 'interrupt'

// Constants, because XState looks an event's type up several times, and a string built here would be hashed anew.
const endingEvents = { completed: 'work.completed', killed: 'work.killed', failed: 'work.failed' } as const

export function settleWhenDone(runtime: Runtime, job: JobRecord, done: unknown): void {
  const fail = (what: string, error: unknown): void => {
    const detail = `${what}: ${describe(error)}`
    runtime.settings.warn(`job ${job.id}: ${detail}`, error)
    settle(runtime, job, { status: 'failed', detail })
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
  const { status, detail, output, json, finishedAt = now(runtime.clock) } = ending
  if (!job.live) return
  // These two must not reach an inspector, so they go round the chart, and are there when it sees the ending.
  job.json = json
  if (output) job.output ??= new FinalOutput(output)
  send(runtime, job, { type: endingEvents[status], detail, at: finishedAt })
}

/** Cancels the work and then tells the chart, so that a `cancel` that throws changes nothing. */
export function stop(runtime: Runtime, job: JobRecord, manner: Manner, reason?: string): StopResult {
  const live = isTerminal(job.status) ? undefined : job.live
  if (live) cancel(runtime, job, live, reason)
  else if (!isTerminal(job.status)) {
    throw new JobError('closed', `job ${job.id} goes on without this host; stop it from the next one`)
  }
  if (manner === 'kill') job.markReported()
  if (!live) return 'already-finished'

  if (job.status === 'running') {
    live.clearTimer?.()
    live.clearTimer = startDeadline(runtime.clock, live.stopTimeoutMs, () =>
      abandon(runtime, job, `still stopping after ${live.stopTimeoutMs} ms`),
    )
  }
  send(runtime, job, manner === 'kill' ? { type: 'stop' } : { type: 'stop', interruption: reason })
  if (job.handover) job.save()
  return 'requested'
}

/** A stop with no caller to throw to. */
export function stopOrAbandon(
  runtime: Runtime,
  job: JobRecord,
  manner: Manner,
  reason: string | undefined,
): void {
  try {
    stop(runtime, job, manner, reason)
  } catch (error) {
    abandon(runtime, job, `${reason ?? 'asked to stop'}, and cancel threw: ${describe(error)}`, error)
  }
}

function cancel(runtime: Runtime, job: JobRecord, live: LiveJob, reason: string | undefined): void {
  // A `cancel` that kills its own job, or disposes of its owner, would otherwise call itself without end.
  if (live.cancelling) return
  live.cancelling = true
  try {
    const result: unknown = live.hooks.cancel(reason)
    if (result) contain(runtime.settings.warn, `job ${job.id}: cancel`, () => result)
  } finally {
    live.cancelling = false
  }
}

function abandon(runtime: Runtime, job: JobRecord, why: string, cause?: unknown): void {
  const detail = `${why}; work may be orphaned`
  send(runtime, job, { type: 'abandon', detail, at: now(runtime.clock) })
  runtime.settings.warn(`job ${job.id}: ${detail}`, cause)
}

function send(runtime: Runtime, job: JobRecord, event: JobEvent): void {
  const { live } = job
  if (!live) return
  // An embedded registry has its parent's inspector, which we had no chance to wrap.
  contain(runtime.settings.warn, 'the inspector', () => sendToSurvivor(live.actor, event))
  announce(runtime, job)
}
