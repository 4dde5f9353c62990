import * as z from 'zod'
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
