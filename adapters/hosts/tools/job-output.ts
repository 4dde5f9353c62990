import * as z from 'zod'
import { JobError } from '../../../actors/index.js'
import {
  findJob,
  grantWait,
  jobId,
  rawArgument,
  sourceOf,
  waitArgument,
  type ToolContext,
} from './context.js'
import { answerWithOutput } from './output-answer.js'
import { readPattern } from './pattern.js'
import { firstPrompt, tellOfPrompts } from './prompts.js'
import { screenOf } from './screen.js'
import { lastMatches } from './search.js'
import type { Selection } from './selection.js'
import { defineTool } from './tool.js'

export function jobOutputTool(context: ToolContext) {
  return defineTool(context.closed, {
    effect: 'reads',
    description:
      "Gives a job's output since you last read it, then its status. " +
      'With tail, offset, filter, raw or screen it looks at all of the output instead, and uses none of it up.',
    shape: {
      job_id: jobId,
      wait: z.boolean().optional().describe('First waits for the job to finish.'),
      timeout_ms: waitArgument(context),
      tail: z
        .int()
        .min(0)
        .optional()
        .describe('Gives the last lines, or with filter the last matching lines.'),
      offset: z.int().min(0).optional().describe('Gives one page from this byte offset. Leave out tail.'),
      filter: z.string().optional().describe('Gives the lines that match this RE2 regular expression.'),
      raw: rawArgument,
      screen: z.boolean().optional().describe("Gives a tty job's screen as a person would see it."),
    },
    async call(
      { job_id, timeout_ms, wait = Boolean(timeout_ms), tail, offset, filter, raw, screen },
      signal,
    ) {
      if (screen && (raw || tail || offset || filter !== undefined)) {
        throw new JobError(
          'invalid-argument',
          'screen cannot be combined with tail, offset, filter or raw; give one',
        )
      }
      if (raw && filter !== undefined) {
        throw new JobError('invalid-argument', 'raw and filter cannot be combined; give one')
      }
      if (tail && offset)
        throw new JobError('invalid-argument', 'tail and offset cannot be combined; give one')
      const source = sourceOf(context, findJob(context, job_id).id)
      const { jobs, id, owner } = source
      const { ms, notes } = grantWait(context, wait ? timeout_ms : undefined)
      if (wait) {
        await Promise.race([jobs.watch(id, ms, owner, { signal }), firstPrompt(context, [id], false, signal)])
      }

      // A model that fills every unused argument with 0 is not asking for the first page.
      const zeroFilled = tail === 0 && offset === 0
      const selection: Selection = tail ? { tail, raw } : zeroFilled ? { raw } : { offset, raw }
      if (filter !== undefined) {
        const { pattern, notes: howRead } = readPattern(filter)
        notes.push(...howRead)
        // More than fits, because a line that is too long takes little of the answer.
        const maxBytes = Math.min(4 * source.limitBytes, Number.MAX_SAFE_INTEGER)
        selection.matches = tail
          ? await lastMatches(source, { pattern, signal }, tail)
          : await jobs.filter(id, pattern, owner, { offset, signal, maxBytes })
      }
      if (screen) selection.screen = await screenOf(source)
      // Nothing has been used up so far, and nothing after this line waits.
      signal.throwIfAborted()
      if (wait) notes.push(...tellOfPrompts(context, [id]))
      return answerWithOutput(source, selection, { after: notes })
    },
  })
}
