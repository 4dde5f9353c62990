import type { AnyActorRef } from 'xstate'
import { isTerminal, type JobSnapshot } from '../../machines/contract/job.js'
import type { Readiness } from '../../machines/contract/output.js'
import type { Undo } from '../../machines/contract/owner.js'
import { callSafely } from '../call-safely.js'
import { tail } from '../output/excerpts.js'
import { logOf } from '../output/job-output.js'
import { matchLines, type Watch } from '../reading/match-lines.js'
import { nextChange, pauseFor } from '../reading/next-change.js'
import { whenReady } from '../reading/readiness.js'
import type { JobRecord } from '../state/records.js'
import type { Runtime } from '../state/runtime.js'
import { deliverInOrder } from './replay.js'
import { resultOf, type JobResult } from './results.js'

/** How a job stands. `tail` is its last 50 lines, up to 4 KiB. */
export interface Progress {
  job: JobSnapshot
  tail: string
}

export interface Follower {
  changed(progress: Progress): void
  ended(result: JobResult, progress: Progress): void
  /** A shutdown has let go of the job, which goes on without this host. */
  detached(progress: Progress): void
  /** Whether `changed` is called for new output too. */
  wantsTail?: boolean
  /** These two are told before the ending. */
  watch?: Watch | undefined
  ready?: { when: Readiness; tell(this: void): void } | undefined
  /** A pattern or a readiness check cannot be used. */
  failed?(error: unknown): void
}

const tailLines = 50
const tailBytes = 4096
const throttleMs = 100

export function progressOf(job: JobRecord): Progress {
  return { job: job.snapshot(), tail: tail(logOf(job.output), tailLines, tailBytes).text }
}

/** Tells an actor's follower how a job goes on from here, and exactly once how it ends. */
export function followJob(runtime: Runtime, actor: AnyActorRef, job: JobRecord, follower: Follower): Undo {
  const over = new AbortController()
  const { signal } = over
  const { watch, ready } = follower
  const release = job.keepOutputReadable()
  const tell = (news: () => unknown) =>
    signal.aborted || callSafely(runtime.settings.warn, 'the inspector', news)

  const awaitReady = async ({ when, tell: tellReady }: NonNullable<Follower['ready']>): Promise<void> => {
    // Of a job that has ended, only its record can say that its port was open.
    const check = job.invocation?.wasReady ? Promise.resolve(true) : whenReady(runtime, job, when, signal)
    if (!(await check)) return
    if (job.invocation) job.invocation = { ...job.invocation, wasReady: true }
    job.save()
    tell(tellReady)
  }
  const checks = [
    ...(watch ? [matchLines(runtime, job, watch, signal)] : []),
    ...(ready ? [awaitReady(ready)] : []),
  ]
  const isTold =
    checks.length > 0 ? Promise.all(checks).catch((error: unknown) => follower.failed?.(error)) : undefined

  const finish = (hadEnded: boolean): void => {
    const hasEnded = isTerminal(job.status)
    if (hasEnded) job.markReported()
    const [result, progress] = [resultOf(job), progressOf(job)]
    const deliver = (): void => {
      tell(() => (hasEnded ? follower.ended(result, progress) : follower.detached(progress)))
      stop()
    }
    deliverInOrder(actor, { job, isTold, deliver }, hadEnded)
  }
  // Not among the owner's listeners, which fall silent when the registry closes and would leave a state waiting for ever.
  const unlisten = job.owner.scope.register('listeners', ({ type, jobs }) => {
    if (jobs[0] !== job) return
    if (type === 'stopping') tell(() => follower.changed(progressOf(job)))
    else if (type === 'ended' || type === 'detached') finish(false)
  })
  const stop = (): void => {
    over.abort()
    unlisten()
    release()
  }

  const followTail = async (): Promise<void> => {
    for (let seen = logOf(job.output).size; job.live && !signal.aborted;) {
      if (seen === logOf(job.output).size) await nextChange(runtime, job, signal)
      const { size } = logOf(job.output)
      if (size === seen || !job.live) continue
      seen = size
      tell(() => follower.changed(progressOf(job)))
      await pauseFor(runtime, job, signal, throttleMs)
    }
  }
  if (!job.live) finish(true)
  else if (follower.wantsTail) void followTail()
  return stop
}
