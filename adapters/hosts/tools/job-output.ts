import * as z from 'zod'
import { JobError } from '../../../actors/index.js'
import { compilePattern } from '../../../actors/internal.js'
import { oneLine } from '../../text/wording.js'
import { findJob, jobId, rawArgument, sourceOf, waitArgument, type ToolContext } from './context.js'
import { waitFor } from './job-wait.js'
import { answerWithOutput } from './output-answer.js'
import { readPattern } from './pattern.js'
import { tellOfPrompts } from './prompts.js'
import { whyReturned } from './reply.js'
import { screenOf } from './screen.js'
import { lastMatches } from './search.js'
import type { Selection } from './selection.js'
import type { Source } from './shown.js'
import { defineTool } from './tool.js'
import { cutShort, linesNoted, type Wait } from './wait-answer.js'
import { tellNews } from './wait-news.js'
import { lines } from './wording.js'

export function jobOutputTool(context: ToolContext) {
  return defineTool(context.closed, {
    effect: 'reads',
    description:
      "Gives a job's output since you last read it, then its status. " +
      'With tail, offset, filter, raw or screen it looks at all of the output instead, and uses none of it up.',
    shape: {
      job_id: jobId,
      wait: z.boolean().optional().describe('First waits for the job to finish.'),
      pattern: z.string().optional().describe('With wait, waits for a matching line instead.'),
      timeout_ms: waitArgument(context),
      tail: z
        .int()
        .min(0)
        .optional()
        .describe('Gives the last lines, or with filter the last matching lines.'),
      offset: z.int().min(0).optional().describe('Gives one page from this byte offset. Leave out tail.'),
      filter: z.string().optional().describe('Gives the lines that match this text or RE2 expression.'),
      context: z.int().min(0).optional().describe('With filter, adds this many lines round each match.'),
      raw: rawArgument,
      screen: z.boolean().optional().describe("Gives a tty job's screen as a person would see it."),
    },
    async call(input, signal) {
      const { job_id, timeout_ms, wait = Boolean(timeout_ms), pattern, tail, offset, raw, screen } = input
      if (!wait && pattern !== undefined && input.filter !== undefined) {
        throw new JobError('invalid-argument', 'pattern goes with filter only if wait is true; give one')
      }
      // With nothing to wait for, a pattern can only mean a filter.
      const filter = wait ? input.filter : (input.filter ?? pattern)
      if (screen && (raw || tail || offset || filter !== undefined)) {
        throw new JobError(
          'invalid-argument',
          'screen cannot be combined with tail, offset, filter or raw; give one',
        )
      }
      if (raw && filter !== undefined) {
        throw new JobError('invalid-argument', 'raw and filter cannot be combined; give one')
      }
      if (input.context && filter === undefined) {
        throw new JobError(
          'invalid-argument',
          'context goes with filter; give a filter, or leave context out',
        )
      }
      if (tail && offset)
        throw new JobError('invalid-argument', 'tail and offset cannot be combined; give one')
      const source = sourceOf(context, findJob(context, job_id).id)
      const { jobs, id, owner } = source
      const reading = filter === undefined ? undefined : await readPattern(source, filter)
      const awaited = { pattern, offset: offset || undefined, timeoutMs: timeout_ms }
      const waited = wait ? await waitFor(context, [source], awaited, signal) : undefined

      // A model that fills every unused argument with 0 is not asking for the first page.
      const zeroFilled = tail === 0 && offset === 0
      const selection: Selection = tail ? { tail, raw } : zeroFilled ? { raw } : { offset, raw }
      if (reading) {
        // More than fits, because a line that is too long takes little of the answer.
        const maxBytes = Math.min(4 * source.limitBytes + 256 * 1024, Number.MAX_SAFE_INTEGER)
        const found = tail
          ? await lastMatches(source, { pattern: reading.pattern, signal }, tail)
          : await jobs.filter(id, reading.pattern, owner, { offset, signal, maxBytes })
        const { indexIn } = await compilePattern(reading.pattern)
        selection.matches = { ...found, context: input.context ?? 0, indexIn }
      }
      if (screen) selection.screen = await screenOf(source)
      // Nothing has been used up so far, and nothing after this line waits.
      signal.throwIfAborted()
      const after = [
        ...(waited ? [...outcomeOf(source, waited), ...waited.notes, ...tellOfPrompts(context, [id])] : []),
        ...(reading?.notes(Boolean(selection.matches?.lines.length)) ?? []),
      ]
      const news = waited && tellNews(context, waited, [source])
      const answer = answerWithOutput(news?.sources[0] ?? source, selection, { after })
      return { ...answer, text: lines(news?.text, answer.text) }
    },
  })
}

/** How a wait ended, unless the status line shows it. */
function outcomeOf(source: Source, wait: Wait): string[] {
  if (typeof wait.results === 'object' && 'newsOf' in wait.results)
    return [`(${cutShort(wait, wait.results.newsOf)})`]
  const watch = wait.forLine && Array.isArray(wait.results) ? wait.results[0] : undefined
  if (!watch) return []
  const outcome =
    watch.result === 'matched'
      ? [`(matched: ${oneLine(watch.line.text, 200)})`]
      : whyReturned(watch.result, true, wait.waitedMs)
  return [...outcome, ...linesNoted([source], wait)]
}
