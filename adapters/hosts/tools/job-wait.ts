import * as z from 'zod'
import { JobError, type MatchedLine } from '../../../actors/index.js'
import { findJob, grantWait, jobId, liveJobIds, sourceOf, waitArgument, type ToolContext } from './context.js'
import { letMatchSettle, waitForLine, type LineWatch } from './line-wait.js'
import { readPattern } from './pattern.js'
import { watchPort } from './port.js'
import { firstPrompt, tellOfOpenStdin, tellOfPrompts } from './prompts.js'
import type { Source } from './shown.js'
import { defineTool } from './tool.js'
import { answerWait, type Wait, type WaitAnswer } from './wait-answer.js'
import { firstNews, tellNews } from './wait-news.js'
import { lines } from './wording.js'

interface Awaited {
  mode?: 'any' | 'all' | undefined
  pattern?: string | undefined
  offset?: number | undefined
  port?: number | undefined
  /** No job was named, so any of the owner's may open the port. */
  ofAnyJob?: boolean
  timeoutMs: number | undefined
}

export function jobWaitTool(context: ToolContext) {
  return defineTool(context.closed, {
    effect: 'reads',
    description:
      'Waits until jobs finish, or print a line that matches a pattern, or open a local port. ' +
      'It also returns if a job ends or waits for input, or another fails or notifies. Use it instead of sleeping or polling.',
    shape: {
      job_ids: z.array(jobId).max(100).optional().describe('Not needed with port.'),
      mode: z.enum(['any', 'all']).optional().describe('Whether one job is enough. Default any.'),
      pattern: z
        .string()
        .optional()
        .describe('Plain text or an RE2 expression. An earlier line counts, unless you have been shown it.'),
      offset: z.int().min(0).optional().describe('With 0, lines that you have been shown count too.'),
      port: z.int().min(0).max(65_535).optional().describe('A TCP port on this machine.'),
      timeout_ms: waitArgument(context),
    },
    async call({ job_ids = [], mode, pattern, offset, port, timeout_ms }, signal): Promise<WaitAnswer> {
      const ofAnyJob = job_ids.length === 0
      const ids = ofAnyJob ? whoMayOpen(context, port, pattern) : job_ids.map((id) => findJob(context, id).id)
      const sources = [...new Set(ids)].map((id) => sourceOf(context, id))
      // A model that fills every unused argument with 0 is not asking for old lines.
      const from = port === 0 && offset === 0 ? undefined : offset
      const awaited = { mode, pattern, offset: from, port, ofAnyJob, timeoutMs: timeout_ms }
      const wait = await waitFor(context, sources, awaited, signal)
      const prompts = tellOfPrompts(
        context,
        sources.map(({ id }) => id),
      )
      const news = tellNews(context, wait, sources)
      const answer = answerWait(news.sources, { ...wait, notes: [...prompts, ...wait.notes] })
      return { ...answer, text: lines(answer.text, news.text) }
    },
  })
}

/** The jobs of a wait that names none. */
function whoMayOpen(context: ToolContext, port: number | undefined, pattern: string | undefined): string[] {
  if (!port || pattern !== undefined) {
    throw new JobError(
      'invalid-argument',
      'invalid job_ids: give at least one, unless you wait only for a port',
    )
  }
  const ids = liveJobIds(context)
  if (ids.length > 0) return ids
  throw new JobError(
    'invalid-argument',
    `none of your jobs is running, so none can open port ${port}; job_list shows how they ended`,
  )
}

/** Waits for an ending, a line, a port, a prompt or another job's news, and uses nothing up. */
export async function waitFor(
  context: ToolContext,
  sources: Source[],
  { mode, pattern, offset, port, ofAnyJob, timeoutMs }: Awaited,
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
  const endsWithOne = !ofAnyJob && Boolean(pattern || port)
  const watched = mode === 'all' || ofAnyJob ? allOf(watches, endsWithOne) : firstOf(watches)
  const ids = sources.map(({ id }) => id)
  const portWatch = port ? watchPort(context, ofAnyJob ? undefined : ids, port, signal) : undefined
  const prompted = firstPrompt(context, ids, Boolean(pattern || port), signal).then(async (prompt) => {
    if (!reading) return prompt
    const source = sourceOf(context, prompt.promptIn)
    const isNews = (line: MatchedLine) =>
      offset !== undefined || source.shown.endFrom(line.offset) < line.nextOffset
    await letMatchSettle(source, { pattern: reading.pattern, signal }, offset ?? 0, isNews)
    return prompt
  })
  const results = await Promise.race([
    ...(portWatch ? [portWatch.opened, watched.finally(() => portWatch.looked)] : [watched]),
    prompted,
    firstNews(context, ofAnyJob ? [] : ids, signal).finally(() => portWatch?.looked),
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
