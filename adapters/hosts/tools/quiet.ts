// Waits for a job's output to pause.
import { setTimeout as sleep } from 'node:timers/promises'
import type { ToolContext } from './context.js'
import { extentOf } from './shown.js'

export const pollMs = 50

/** How long the job is known to have printed nothing. Every look adds to what is known. */
export function quietMs(context: ToolContext, id: string): number {
  const remembered = context.memory.of(id)
  const { size } = extentOf({ ...context, id })
  if (remembered.quiet?.size !== size) remembered.quiet = { size, since: performance.now() }
  return performance.now() - remembered.quiet.since
}

export function isLive({ jobs, owner }: ToolContext, id: string): boolean {
  return jobs.get(id, owner).finishedAt === undefined
}

/** Resolves once the job has printed nothing for this long, or has ended. */
export async function untilQuiet(context: ToolContext, id: string, ms: number, signal: AbortSignal) {
  while (isLive(context, id) && quietMs(context, id) < ms) {
    await sleep(Math.max(pollMs, ms / 8), undefined, { signal })
  }
}
