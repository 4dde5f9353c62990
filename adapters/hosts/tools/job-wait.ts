import * as z from 'zod'
import { findJob, grantWait, jobId, sourceOf, waitArgument, type ToolContext } from './context.js'
import { waitForLine, type LineWatch } from './line-wait.js'
import { readPattern } from './pattern.js'
import { watchPort } from './port.js'
import { firstPrompt, tellOfOpenStdin, tellOfPrompts } from './prompts.js'
import type { Source } from './shown.js'
import { defineTool } from './tool.js'
import { answerWait, type Wait, type WaitAnswer } from './wait-answer.js'

interface Awaited {
  mode?: 'any' | 'all' | undefined
  pattern?: string | undefined
  offset?: number | undefined
  port?: number | undefined
  timeoutMs: number | undefined
}

export function jobWaitTool(context: ToolContext) {
  return defineTool(context.closed, {
    effect: 'reads',
    description:
      'Waits until jobs finish, or print a line that matches a pattern, or open a local port. ' +
      'It also returns if a job ends or waits for input. Use it instead of sleeping or polling.',
    shape: {
      job_ids: z.array(jobId).min(1).max(100),
      mode: z.enum(['any', 'all']).optional().describe('Whether one job is enough. Default any.'),
      pattern: z
        .string()
        .optional()
        .describe('Plain text or an RE2 expression. An earlier line counts, unless you have been shown it.'),
      offset: z.int().min(0).optional().describe('With 0, lines that you have been shown count too.'),
      port: z.int().min(0).max(65_535).optional().describe('A TCP port on this machine.'),
      timeout_ms: waitArgument(context),
    },
    async call({ job_ids, mode, pattern, offset, port, timeout_ms }, signal): Promise<WaitAnswer> {
      const sources = [...new Set(job_ids.map((id) => findJob(context, id).id))].map((id) =>
        sourceOf(context, id),
      )
      // A model that fills every unused argument with 0 is not asking for old lines.
      const from = port === 0 && offset === 0 ? undefined : offset
      const awaited = { mode, pattern, offset: from, port, timeoutMs: timeout_ms }
      const wait = await waitFor(context, sources, awaited, signal)
      const prompts = tellOfPrompts(
        context,
        sources.map(({ id }) => id),
      )
      return answerWait(sources, { ...wait, notes: [...prompts, ...wait.notes] })
    },
  })
}

/** Waits for an ending, a line, a port or a prompt, and uses nothing up. */
export async function waitFor(
  context: ToolContext,
  sources: Source[],
  { mode, pattern, offset, port, timeoutMs }: Awaited,
  signal: AbortSignal,
): Promise<Wait> {
  const { jobs, owner } = context
  const { ms, notes } = grantWait(context, timeoutMs)
  const reading = pattern === undefined ? undefined : await readPattern(sources[0]!, pattern)
  const watches = sources.map((source) =>
    reading
      ? waitForLine(
          source,
          context.memory.activityOf(source.id),
          { pattern: reading.pattern, signal },
          ms,
          offset,
        )
      : jobs.watch(source.id, ms, owner, { signal }),
  )
  const watched = mode === 'all' ? allOf(watches, Boolean(pattern || port)) : firstOf(watches)
  const portWatch = port ? watchPort(context, sources, port, signal) : undefined
  const ids = sources.map(({ id }) => id)
  const results = await Promise.race([
    ...(portWatch ? [portWatch.opened, watched.finally(() => portWatch.looked)] : [watched]),
    firstPrompt(context, ids, Boolean(pattern || port), signal),
  ])
  signal.throwIfAborted()
  const hasMatched = Array.isArray(results) && results.some(({ result }) => result === 'matched')
  notes.push(...(reading?.notes(hasMatched) ?? []))
  const hasTimedOut = Array.isArray(results) && results.some(({ result }) => result === 'timed-out')
  if (hasTimedOut) notes.push(...tellOfOpenStdin(context, ids))
  return { results, waitedMs: ms, forLine: reading !== undefined, port: portWatch, notes }
}

/** The first result, with any that come in the same turn, so that a match is not hidden by a finished job. */
async function firstOf(watches: Promise<LineWatch>[]): Promise<LineWatch[]> {
  const results: LineWatch[] = []
  await Promise.race(watches.map(async (watch) => results.push(await watch)))
  await new Promise((resolve) => setImmediate(resolve))
  const best = ['matched', 'finished', 'idle'].map((wanted) =>
    results.filter(({ result }) => result === wanted),
  )
  return best.find((some) => some.length > 0) ?? results
}

/** While a line or a port is awaited, one job that ends without it ends the wait. */
function allOf(watches: Promise<LineWatch>[], wantsReadiness: boolean): Promise<LineWatch[]> {
  return new Promise((resolve, reject) => {
    Promise.all(watches).then(resolve, reject)
    if (!wantsReadiness) return
    for (const watch of watches)
      watch.then((one) => ['finished', 'idle'].includes(one.result) && resolve([one]), reject)
  })
}
