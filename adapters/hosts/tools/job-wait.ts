import * as z from 'zod'
import { findJob, grantWait, jobId, sourceOf, waitArgument, type ToolContext } from './context.js'
import { readPattern } from './pattern.js'
import { watchPort } from './port.js'
import { firstPrompt, tellOfPrompts } from './prompts.js'
import { watchForLine, type LineWatch } from './search.js'
import { defineTool } from './tool.js'
import { answerWait, type WaitAnswer } from './wait-answer.js'

export function jobWaitTool(context: ToolContext) {
  const { jobs, owner } = context
  return defineTool(context.closed, {
    effect: 'reads',
    description:
      'Waits until jobs finish, or print a line that matches a pattern, or open a local port. ' +
      'It also returns if a job ends or stops at a prompt. Use it instead of sleeping or polling.',
    shape: {
      job_ids: z.array(jobId).min(1).max(100),
      mode: z.enum(['any', 'all']).optional().describe('Whether one job is enough. Default any.'),
      pattern: z
        .string()
        .optional()
        .describe('An RE2 regular expression. A line printed earlier counts, unless you have been shown it.'),
      offset: z.int().min(0).optional().describe('With 0, lines that you have been shown count too.'),
      port: z.int().min(0).max(65_535).optional().describe('A TCP port on this machine.'),
      timeout_ms: waitArgument(context),
    },
    async call({ job_ids, mode, pattern, offset, port, timeout_ms }, signal): Promise<WaitAnswer> {
      const sources = [...new Set(job_ids.map((id) => findJob(context, id).id))].map((id) =>
        sourceOf(context, id),
      )
      const { ms, notes } = grantWait(context, timeout_ms)
      const reading = pattern === undefined ? undefined : readPattern(pattern)
      // A model that fills every unused argument with 0 is not asking for old lines.
      const from = port === 0 && offset === 0 ? undefined : offset
      const watches = sources.map((source) =>
        reading
          ? watchForLine(source, { pattern: reading.pattern, signal }, ms, from)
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
      return answerWait(sources, {
        results,
        waitedMs: ms,
        forLine: reading !== undefined,
        port: portWatch,
        notes: [...tellOfPrompts(context, ids), ...notes, ...(reading?.notes ?? [])],
      })
    },
  })
}

/** The first result, with any that come in the same turn, so that a match is not hidden by a finished job. */
async function firstOf(watches: Promise<LineWatch>[]): Promise<LineWatch[]> {
  const results: LineWatch[] = []
  await Promise.race(watches.map(async (watch) => results.push(await watch)))
  await new Promise((resolve) => setImmediate(resolve))
  const best = ['matched', 'finished'].map((wanted) => results.filter(({ result }) => result === wanted))
  return best.find((some) => some.length > 0) ?? results
}

/** While a line or a port is awaited, one job that ends without it ends the wait. */
function allOf(watches: Promise<LineWatch>[], wantsReadiness: boolean): Promise<LineWatch[]> {
  return new Promise((resolve, reject) => {
    Promise.all(watches).then(resolve, reject)
    if (!wantsReadiness) return
    for (const watch of watches) watch.then((one) => one.result === 'finished' && resolve([one]), reject)
  })
}
