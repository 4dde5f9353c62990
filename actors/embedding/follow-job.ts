import { isTerminal, type JobSnapshot, type Json } from '../../machines/contract/job.js'
import type { Undo } from '../../machines/contract/owner.js'
import { callSafely } from '../call-safely.js'
import { defaultMaxBytes, tail } from '../output/excerpts.js'
import { logOf } from '../output/job-output.js'
import { nextChange, pauseFor } from '../reading/next-change.js'
import type { JobRecord } from '../state/records.js'
import type { Runtime } from '../state/runtime.js'
import { matchLines, type Watch } from './match-lines.js'

/** A finished job and its output. Past 1 MiB, the output is the beginning and the end. */
export interface JobResult<Data = Json> {
  snapshot: JobSnapshot<Data>
  output: string
  /** What the work threw, as it was thrown. */
  error?: unknown
}

/** How a job stands. `tail` is its last 50 lines, up to 4 KiB. */
export interface Progress<Data = Json> {
  job: JobSnapshot<Data>
  tail: string
}

export interface Follower {
  changed(progress: Progress): void
  ended(result: JobResult, progress: Progress): void
  /** A shutdown has let go of the job, which goes on without this host. */
  detached(progress: Progress): void
  /** Every match is told before the ending. */
  watch?: (Watch & { failed(error: unknown): void }) | undefined
}

const tailLines = 50
const tailBytes = 4096
const throttleMs = 100

export function progressOf(job: JobRecord): Progress {
  return { job: job.snapshot(), tail: tail(logOf(job.output), tailLines, tailBytes).text }
}

/** Tells the follower how a job goes on from here, and exactly once how it ends. */
export function followJob(runtime: Runtime, job: JobRecord, follower: Follower): Undo {
  const over = new AbortController()
  const { signal } = over
  const { watch } = follower
  const release = job.keepOutputReadable()
  const tell = (news: () => unknown) =>
    signal.aborted || callSafely(runtime.settings.warn, 'the inspector', news)
  const matching =
    watch && matchLines(runtime, job, watch, signal).catch((error: unknown) => watch.failed(error))

  const finish = (): void => {
    const hasEnded = isTerminal(job.status)
    if (hasEnded) job.markReported()
    const progress = progressOf(job)
    const output = logOf(job.output).text(0, defaultMaxBytes).text
    const error = job.result?.error
    const result = { snapshot: job.snapshot(), output, ...(error !== undefined && { error }) }
    const deliver = (): void => {
      tell(() => (hasEnded ? follower.ended(result, progress) : follower.detached(progress)))
      stop()
    }
    if (matching) void matching.then(deliver)
    else deliver()
  }
  // Not among the owner's listeners, which fall silent when the registry closes and would leave a state waiting for ever.
  const unlisten = job.owner.scope.register('listeners', ({ type, jobs }) => {
    if (jobs[0] !== job) return
    if (type === 'stopping') tell(() => follower.changed(progressOf(job)))
    else if (type === 'ended' || type === 'detached') finish()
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
  if (job.live) void followTail()
  else finish()
  return stop
}
