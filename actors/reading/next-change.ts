// Pauses for those who read a live job's output. Each also ends when the job does, or the signal aborts.
import type { Undo } from '../../machines/contract/owner.js'
import { logOf } from '../output/job-output.js'
import { startTimer } from '../timer.js'
import { addWaiter } from '../state/announcements.js'
import type { JobRecord } from '../state/records.js'
import type { Runtime } from '../state/runtime.js'

// `readOutput` cannot say when it has more, so it is asked this often while somebody is watching.
const pollMs = 50

/** Resolves when the job may have written more. */
export function nextChange(runtime: Runtime, job: JobRecord, signal?: AbortSignal, atMostMs?: number) {
  if (job.output?.isPolled) return pauseFor(runtime, job, signal, pollMs)
  return pause(job, signal, (end) => [
    logOf(job.output).watch(end),
    ...(atMostMs === undefined ? [] : [startTimer(runtime.clock, atMostMs, end)]),
  ])
}

export function pauseFor(runtime: Runtime, job: JobRecord, signal: AbortSignal | undefined, ms: number) {
  return pause(job, signal, (end) => [startTimer(runtime.clock, ms, end)])
}

function pause(job: JobRecord, signal: AbortSignal | undefined, listen: (end: () => void) => Undo[]) {
  return new Promise<void>((resolve) => {
    if (signal?.aborted || !job.live) return resolve()
    const end = (): void => {
      for (const undo of undos) undo()
      signal?.removeEventListener('abort', end)
      resolve()
    }
    const undos = [addWaiter(job, end), ...listen(end)]
    signal?.addEventListener('abort', end)
  })
}
