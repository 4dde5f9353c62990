import type { Endings, JobSnapshot } from '../../../actors/index.js'
import { bytesOf, oneLine } from '../../text/wording.js'
import { limitOf, sourceOf, type ToolContext } from './context.js'
import { lastWords, quoted, tailSizes } from './last-words.js'
import { extentOf, showTail } from './shown.js'
import { firstThatFits, lines, statusLine } from './wording.js'

/** A runtime event, not a message from a person. What the jobs printed is fenced within `text`. */
export interface NoticeBatch {
  type: 'jobs.finished'
  jobs: JobSnapshot[]
  text: string
}

export function batchOf(context: ToolContext, jobs: Endings): NoticeBatch {
  const notices = jobs.map((job) => noticeOf(context, job))
  if (jobs.dropped) {
    const lost = 'with their status and output, before you were told; too many had finished unread'
    notices.unshift(`background jobs that finished and were dropped, ${lost}: ${jobs.dropped}`)
  }
  return { type: 'jobs.finished', jobs, text: notices.join('\n\n') }
}

function noticeOf(context: ToolContext, job: JobSnapshot): string {
  const limitBytes = limitOf(context, job)
  const heading = (labelBytes: number, status: string): string =>
    `background job ${job.id} (${job.kind}: ${oneLine(job.label, labelBytes)}) finished ${status}`
  const status = statusLine(job, limitBytes)
  const full = heading(160, status)
  const hint = `job_output ${job.id} gives its output.`

  const source = sourceOf(context, job.id)
  for (const tail of tailSizes.map((maxBytes) => lastWords(source, maxBytes))) {
    const text = extentOf(source).size === 0 ? full : lines(full, quoted(`${hint} It`, tail) || hint)
    if (bytesOf(text) > limitBytes) continue
    showTail(source, tail)
    return text
  }
  const labelRoom = limitBytes - bytesOf(heading(0, status))
  return firstThatFits(
    job,
    limitBytes,
    lines(full, hint),
    lines(heading(Math.min(160, labelRoom - bytesOf(hint) - 1), status), hint),
    heading(Math.min(160, labelRoom), status),
    heading(0, `[status: ${job.status}]`),
  )
}
