import * as z from 'zod'
import { JobError, type JobRegistry, type JobSnapshot, type Owner } from '../../../actors/index.js'
import { oneLine } from '../../text/wording.js'
import type { JobMemory } from './job-memory.js'
import type { News } from './news.js'
import type { Source } from './shown.js'

/** What the tools of one owner share. */
export interface ToolContext {
  readonly jobs: JobRegistry
  readonly owner: Owner
  /** Aborts when the tools or their owner are disposed of. */
  readonly closed: AbortSignal
  readonly memory: JobMemory
  readonly news: News
  readonly outputLimitBytes: number
  readonly foregroundMs: number
  readonly defaultWaitMs: number
  readonly maxWaitMs: number
  /** Each command then has a loopback of its own. */
  readonly networkIsOff: boolean
  /** Has the tools' disposal await a foreground call. */
  awaitOnDispose(this: void, call: Promise<unknown>): void
}

export const jobId = z.string().describe('An id, such as bash-1, or a name.')

export const rawArgument = z
  .boolean()
  .optional()
  .describe('Gives the bytes as they were printed, with control characters and non-ASCII escaped.')

export function waitArgument({ defaultWaitMs, maxWaitMs }: ToolContext): z.ZodOptional<z.ZodInt> {
  const text = `The longest to wait. Default ${Math.min(defaultWaitMs, maxWaitMs)}, at most ${maxWaitMs}.`
  return z.int().min(0).optional().describe(text)
}

/** The wait that is granted, and the line that says so if it is less than was asked for. 0 asks for the default. */
export function grantWait(
  context: ToolContext,
  askedMs: number | undefined,
): { ms: number; notes: string[] } {
  const ms = Math.min(askedMs || context.defaultWaitMs, context.maxWaitMs)
  const shortened = askedMs !== undefined && askedMs > ms
  return {
    ms,
    notes: shortened ? [`(wait shortened to ${ms} ms, the limit; call again to wait longer)`] : [],
  }
}

/** The id without the quotes and spaces that a model may have put round it. */
export function bareId(id: string): string {
  return id.replace(/^[\s"'`]{1,8}|[\s"'`]{1,8}$/g, '')
}

export function findJob({ jobs, owner }: ToolContext, id: string): JobSnapshot {
  try {
    return jobs.get(bareId(id), owner)
  } catch (error) {
    if (!(error instanceof JobError)) throw error
    const shown = oneLine(bareId(id), 80)
    if (/^output-\d+$/.test(shown)) {
      const why = 'of the outputs of foreground calls, only the latest 8 are kept, and none across a restart'
      throw new JobError(error.code, `unknown job ${shown}; ${why}`)
    }
    const what =
      error.code === 'unknown-job' ? `unknown job ${shown}` : `job ${shown} belongs to another session`
    throw new JobError(error.code, `${what}; call job_list for the ids of your jobs`)
  }
}

/** The job that goes on with what this one's command left running. */
export function heirOf({ data }: { data?: unknown }): string | undefined {
  return (data as { leftoverJobId?: string } | null | undefined)?.leftoverJobId
}

export function limitOf(context: Pick<ToolContext, 'outputLimitBytes'>, job: JobSnapshot): number {
  return job.outputLimitBytes ?? context.outputLimitBytes
}

export function sourceOf(context: ToolContext, id: string): Source {
  const { jobs, owner, memory } = context
  return { jobs, owner, id, limitBytes: limitOf(context, jobs.get(id, owner)), shown: memory.shownOf(id) }
}

/** An owner also reaches the jobs that have none, which are not among these. */
export function ownJobs({ jobs, owner }: ToolContext): JobSnapshot[] {
  return jobs.list(owner).filter(({ ownerSession }) => ownerSession === owner.id)
}

export function liveJobIds(context: ToolContext): string[] {
  return ownJobs(context).flatMap(({ id, finishedAt }) => (finishedAt === undefined ? [id] : []))
}

/** Calls `follow` for each of the owner's live jobs, now and as they start, until the tools are disposed of. */
export function followEachJob(context: ToolContext, follow: (id: string) => Promise<void>): void {
  const { jobs, owner, closed } = context
  // It fails only when the tools or the job's record have gone.
  const begin = (id: string): void => void follow(id).catch(() => {})
  if (closed.aborted) return
  for (const id of liveJobIds(context)) begin(id)
  const stop = jobs.onChange(({ type, snapshot }) => type === 'started' && begin(snapshot.id), owner)
  closed.addEventListener('abort', stop)
}
