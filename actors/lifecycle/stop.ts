import { isTerminal } from '../../machines/contract/job.js'
import type { StopResult } from '../../machines/contract/registry.js'
import { describe, rules } from '../../machines/validation.js'
import { callSafely } from '../call-safely.js'
import { checked, JobError } from '../job-error.js'
import type { JobRecord } from '../state/records.js'
import type { Runtime } from '../state/runtime.js'
import { now } from '../timer.js'

/** Whoever kills a job knows that it ends. The owner of an interrupted job has yet to be told. */
type Manner = 'kill' | 'interrupt'

/** Cancels the work and only then tells the chart, so that a `cancel` that throws changes nothing. */
export function stop(runtime: Runtime, job: JobRecord, manner: Manner, reason?: string): StopResult {
  if (reason !== undefined) checked('reason', reason, rules.string)
  const hasEnded = isTerminal(job.status)
  const { live } = job
  if (!hasEnded && (!live || live.chart.state.matches({ running: 'detached' }))) {
    throw new JobError('closed', `job ${job.id} goes on without this host; stop it from the next one`)
  }
  cancel(runtime, job, reason)
  if (manner === 'kill') job.markReported()
  if (hasEnded) return 'already-finished'
  // The reason for a kill is the owner's own business, so inspectors do not see it.
  live!.chart.send(manner === 'kill' ? { type: 'cancelled' } : { type: 'cancelled', interruption: reason })
  return 'requested'
}

/** A stop that has no caller to throw to. If `cancel` throws, the job fails. */
export function stopOrAbandon(runtime: Runtime, job: JobRecord, manner: Manner, reason?: string): void {
  abandonIfThrows(runtime, job, reason, () => stop(runtime, job, manner, reason))
}

/** For a chart that is already `stopping`. */
export function cancelOrAbandon(runtime: Runtime, job: JobRecord, reason: string | undefined): void {
  abandonIfThrows(runtime, job, reason, () => cancel(runtime, job, reason))
}

function abandonIfThrows(
  runtime: Runtime,
  job: JobRecord,
  reason: string | undefined,
  ask: () => unknown,
): void {
  const { live } = job
  if (!live) return
  try {
    ask()
  } catch (error) {
    live.cancelError = error
    const detail = `${reason ?? 'asked to stop'}, and cancel threw: ${describe(error)}`
    live.chart.send({ type: 'abandon', detail, at: now(runtime.clock) })
  }
}

function cancel(runtime: Runtime, job: JobRecord, reason: string | undefined): void {
  const { live } = job
  // A `cancel` that kills its own job, or disposes of its owner, would otherwise call itself without end.
  if (!live || live.isInCancel || live.chart.state.context.outcome) return
  live.isInCancel = true
  try {
    const result: unknown = live.hooks.cancel(reason)
    if (result) callSafely(runtime.settings.warn, `job ${job.id}: cancel`, () => result)
  } finally {
    live.isInCancel = false
  }
}
