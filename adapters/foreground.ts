import { JobError, type JobHooks, type JobOutcome, type JobStart } from '../actors/index.js'

const longestTimerMs = 2 ** 31 - 1

export interface Ended {
  outcome: JobOutcome
  hooks: JobHooks
  /** Why work that outlasted the foreground was stopped instead of moved. */
  refusal?: string
}

export interface Promotion {
  afterMs: number
  start(this: void, job: JobStart): string
}

/**
 * Runs a declaration outside any registry, so that quick work leaves no job, id or notice. Work that outlasts
 * `promotion.afterMs` is handed over as it runs. An abort cancels the work, whose outcome is still awaited.
 */
export async function runInForeground(
  job: JobStart,
  signal: AbortSignal,
  promotion?: Promotion,
): Promise<Ended | { id: string }> {
  signal.throwIfAborted()
  const { timeoutMs = Infinity } = job
  const afterMs = promotion?.afterMs ?? Infinity
  const startedAt = performance.now()
  const hooks = job.run()
  const first = await firstOf(hooks.done, signal, Math.min(timeoutMs, afterMs))
  let refusal: string | undefined

  if (first === 'abort') hooks.cancel('the call was aborted')
  else if (first === 'time' && (!promotion || timeoutMs <= afterMs))
    hooks.cancel(`timed out after ${timeoutMs} ms`)
  else if (first === 'time') {
    try {
      const elapsedMs = Math.round(performance.now() - startedAt)
      return { id: promotion!.start({ ...job, elapsedMs, run: () => hooks }) }
    } catch (error) {
      refusal = error instanceof JobError ? error.message : String(error)
      hooks.cancel('could not move to the background')
    }
  }

  const outcome = await hooks.done
  return { outcome, hooks, ...(refusal !== undefined && { refusal }) }
}

export function runToEnd(job: JobStart, signal: AbortSignal): Promise<Ended> {
  return runInForeground(job, signal) as Promise<Ended>
}

function firstOf(
  done: Promise<unknown>,
  signal: AbortSignal,
  limitMs: number,
): Promise<'done' | 'abort' | 'time'> {
  return new Promise((resolve) => {
    const end = (first: 'done' | 'abort' | 'time') => (): void => {
      clearTimeout(timer)
      signal.removeEventListener('abort', onAbort)
      resolve(first)
    }
    const timer = limitMs <= longestTimerMs ? setTimeout(end('time'), limitMs) : undefined
    const onAbort = end('abort')
    signal.addEventListener('abort', onAbort)
    if (signal.aborted) onAbort()
    done.then(end('done'), end('done'))
  })
}
