import * as z from 'zod'
import { JobError } from '../../../actors/index.js'
import { oneLine } from '../../text.js'
import { findJob, jobId, limitOf, type ToolContext } from './context.js'
import { firstThatFits, statusLine } from './wording.js'
import { defineTool } from './tool.js'

export function jobKillTool(context: ToolContext) {
  const { jobs, owner } = context
  return defineTool(context.closed, {
    effect: 'controls',
    description:
      'Asks a job and all of its processes to stop. No notice follows; use job_wait if you must know it is gone.',
    shape: { job_id: jobId, reason: z.string().optional().describe('Why, in a few words.') },
    call({ job_id, reason }) {
      const { id } = findJob(context, job_id)
      const result = jobs.kill(id, owner, reason && oneLine(reason, 300))
      const job = jobs.get(id, owner)
      const limitBytes = limitOf(context, job)
      const text =
        result === 'requested'
          ? `requested cancellation of job ${id}`
          : `job ${id} had already finished ${statusLine(job, limitBytes)}`
      return { result, job, text: firstThatFits(job, limitBytes, text) }
    },
  })
}

export function jobInputTool(context: ToolContext) {
  const { jobs, owner } = context
  return defineTool(context.closed, {
    // What is typed into a shell or a REPL is run as surely as a command is.
    effect: 'runs',
    description: 'Writes to the stdin of a job that was started with stdin: true.',
    shape: {
      job_id: jobId,
      text: z.string().describe('Sent exactly as given: end a line with a newline.'),
      close: z.boolean().optional().describe('Then closes stdin.'),
    },
    call({ job_id, text, close }) {
      const job = findJob(context, job_id)
      try {
        jobs.input(job.id, text, owner, { close })
      } catch (error) {
        // A refusal with a cause is the producer's own, and says what is wrong.
        if (!(error instanceof JobError) || error.cause) throw error
        const next =
          job.finishedAt === undefined
            ? 'bash takes input only with stdin: true'
            : 'job_output gives its output'
        throw new JobError(error.code, `${error.message} (${next})`)
      }
      const bytes = Buffer.byteLength(text)
      const after = close
        ? ' and closed its stdin'
        : text.endsWith('\n')
          ? ''
          : ', with no newline at the end'
      const sent = `sent ${bytes} ${bytes === 1 ? 'byte' : 'bytes'} to job ${job.id}${after}`
      return { job, bytes, text: firstThatFits(job, limitOf(context, job), sent) }
    },
  })
}
