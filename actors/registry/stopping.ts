import { isTerminal } from '../../machines/contract/job.js'
import type { StopResult } from '../../machines/contract/registry.js'
import { describe, rules } from '../../machines/validation.js'
import { contain } from '../contain.js'
import { checked, JobError } from '../job-error.js'
import { now } from '../timer.js'
import type { JobRecord, LiveJob } from './records.js'
import type { Runtime } from './runtime.js'

/** Whoever kills a job knows that it ends. The owner of an interrupted job has yet to be told. */
type Manner = 'kill' | 'interrupt'

/** Cancels the work and then tells the chart, so that a `cancel` that throws changes nothing. */
export function stop(runtime: Runtime, job: JobRecord, manner: Manner, reason?: string): StopResult {
  if (reason !== undefined) checked('reason', reason, rules.string)
  const live = isTerminal(job.status) ? undefined : job.live
  if (live) cancel(runtime, job, live, reason)
  else if (!isTerminal(job.status)) {
    throw new JobError('closed', `job ${job.id} goes on without this host; stop it from the next one`)
  }
  if (manner === 'kill') job.markReported()
  live?.chart.send(manner === 'kill' ? { type: 'stop' } : { type: 'stop', interruption: reason })
  return live ? 'requested' : 'already-finished'
}

/** A stop with no caller to throw to. */
export function stopOrAbandon(runtime: Runtime, job: JobRecord, manner: Manner, reason?: string): void {
  const { live } = job
  if (!live) return
  try {
    stop(runtime, job, manner, reason)
  } catch (error) {
    live.fault = error
    const detail = `${reason ?? 'asked to stop'}, and cancel threw: ${describe(error)}`
    live.chart.send({ type: 'abandon', detail, at: now(runtime.clock) })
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
