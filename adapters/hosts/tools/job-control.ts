import * as z from 'zod'
import { JobError } from '../../../actors/index.js'
import { oneLine } from '../../text/wording.js'
import { findJob, grantWait, jobId, limitOf, waitArgument, type ToolContext } from './context.js'
import { firstThatFits, lines, statusLine } from './wording.js'
import { defineTool } from './tool.js'

export function jobKillTool(context: ToolContext) {
  const { jobs, owner } = context
  return defineTool(context.closed, {
    effect: 'controls',
    description: 'Stops a job and all of its processes, and answers once they have gone. No notice follows.',
    shape: {
      job_id: jobId,
      reason: z.string().optional().describe('Why, in a few words.'),
      timeout_ms: waitArgument(context),
    },
    async call({ job_id, reason, timeout_ms }, signal) {
      const { id } = findJob(context, job_id)
      const result = jobs.kill(id, owner, reason && oneLine(reason, 300))
      const job = await jobs.wait(id, grantWait(context, timeout_ms).ms, owner, signal)
      const limitBytes = limitOf(context, job)
      const what =
        result === 'requested' ? `requested cancellation of job ${id}` : `job ${id} had already finished`
      const text = `${what} ${statusLine(job, limitBytes)}`
      const hint = job.finishedAt === undefined ? '(it has not gone yet; job_wait tells when it has)' : ''
      return { result, job, text: firstThatFits(job, limitBytes, lines(text, hint), text) }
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
      text: z.string().optional().describe('Sent exactly as given: end a line with a newline.'),
      close: z.boolean().optional().describe('Then closes stdin.'),
    },
    call({ job_id, text = '', close }) {
      if (!text && !close) throw new JobError('invalid-argument', 'invalid text: give some, or close: true')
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
