import type { Readiness } from '../../machines/contract/output.js'
import { JobError } from '../job-error.js'
import { addWaiter } from '../state/announcements.js'
import type { JobRecord } from '../state/records.js'
import type { Runtime } from '../state/runtime.js'
import { matchLines } from './match-lines.js'
import { pauseFor } from './next-change.js'

const pollMs = 50

/** Resolves with true once the job is ready, and with false if it ends first or the signal aborts. */
export async function whenReady(
  runtime: Runtime,
  job: JobRecord,
  ready: Readiness,
  signal: AbortSignal,
): Promise<boolean> {
  const over = new AbortController()
  const end = (): void => over.abort()
  signal.addEventListener('abort', end)
  try {
    if ('pattern' in ready) {
      let isMatched = false
      const matched = () => ((isMatched = true), end())
      await matchLines(
        runtime,
        job,
        { patterns: { ready: ready.pattern }, from: undefined, matched },
        over.signal,
      )
      return isMatched
    }
    addWaiter(job, () => job.live ?? end())
    while (job.live && !over.signal.aborted) {
      const isUp = await ('port' in ready ? hasPort(job, ready.port) : answers(ready.url, over.signal))
      if (isUp && job.status === 'running') return !over.signal.aborted
      await pauseFor(runtime, job, over.signal, pollMs)
    }
    return false
  } finally {
    signal.removeEventListener('abort', end)
  }
}

async function hasPort({ id, live }: JobRecord, port: number): Promise<boolean> {
  if (live!.hooks.hasPort) return live!.hooks.hasPort(port)
  throw new JobError(
    'unsupported',
    `job ${id} cannot tell which ports are its own; wait for a url or a pattern`,
  )
}

/** The request has no time limit, because a dev server may compile for a long time before its first answer. */
async function answers(url: string, signal: AbortSignal): Promise<boolean> {
  try {
    const { status, type, body } = await fetch(url, { redirect: 'manual', signal })
    await body?.cancel()
    // A browser hides the status of a redirect.
    return (status >= 200 && status < 400) || type === 'opaqueredirect'
  } catch {
    return false
  }
}
