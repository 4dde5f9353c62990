import * as z from 'zod'
import { JobError } from '../../../actors/index.js'
import { bareId, findJob, grantWait, jobId, limitOf, waitArgument, type ToolContext } from './context.js'
import { answerWithOutput, type Selection, type Source } from './output-answer.js'
import { defineTool } from './tool.js'

export function jobOutputTool(context: ToolContext) {
  return defineTool(context.closed, {
    effect: 'reads',
    description:
      "Gives a job's output since you last read it, then its status. " +
      'With tail, offset or filter it looks at all of the output instead, and uses none of it up.',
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
    },
    async call({ job_id, timeout_ms, wait = Boolean(timeout_ms), tail, offset, filter }, signal) {
      if (tail && offset)
        throw new JobError('invalid-argument', 'tail and offset cannot be combined; give one')
      const source = sourceOf(context, job_id)
      const { jobs, id, owner } = source
      const { ms, notes } = grantWait(context, wait ? timeout_ms : undefined)
      if (wait) await jobs.watch(id, ms, owner, { signal })

      // A model that fills every unused argument with 0 is not asking for the first page.
      const zeroFilled = tail === 0 && offset === 0
      const selection: Selection = tail ? { tail } : zeroFilled ? {} : { offset }
      if (filter !== undefined) {
        // More than fits, because a line that is too long takes little of the answer.
        const maxBytes = Math.min(4 * source.limitBytes, Number.MAX_SAFE_INTEGER)
        selection.matches = tail
          ? await lastMatches(source, filter, tail, signal)
          : await jobs.filter(id, filter, owner, { offset, signal, maxBytes })
      }
      // Nothing has been used up so far, and nothing after this line waits.
      signal.throwIfAborted()
      return answerWithOutput(source, selection, ...notes)
    },
  })
}

function sourceOf(context: ToolContext, id: string): Source {
  const { jobs, owner, outputLimitBytes } = context
  const overflow = context.overflow.holderOf(bareId(id))
  if (overflow) return { jobs: overflow, owner: undefined, id: bareId(id), limitBytes: outputLimitBytes }
  const job = findJob(context, id)
  return { jobs, owner, id: job.id, limitBytes: limitOf(context, job) }
}

/** Searches ever longer ends of the output, so that a flood of matches is not read from its start. */
async function lastMatches({ jobs, id, owner }: Source, pattern: string, count: number, signal: AbortSignal) {
  const { size } = jobs.peek(id, owner, { offset: 0, maxBytes: 1 })
  for (let span = 16 * 1024; ; span *= 8) {
    const offset = Math.max(0, size - span)
    const found = await jobs.filter(id, pattern, owner, { offset, signal, maxBytes: 4 * span })
    // One match more than is wanted, because the first may be the cut-off end of a line.
    if (offset === 0 || found.lines.length > count || found.nextOffset !== undefined) {
      return { ...found, lines: found.lines.slice(-count) }
    }
  }
}
