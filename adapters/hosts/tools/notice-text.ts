import type { Endings, JobSnapshot } from '../../../actors/index.js'
import { bytesOf, oneLine } from '../../text/wording.js'
import { limitOf, sourceOf, type ToolContext } from './context.js'
import { lastWords, quoted, tailSizes } from './last-words.js'
import { isWaiting, remedyFor } from './prompts.js'
import { quietMs } from './quiet.js'
import { isFullScreen } from './screen.js'
import { extentOf, showTail } from './shown.js'
import { duration, firstThatFits, lines, statusLine } from './wording.js'

/** A runtime event, not a message from a person. What the jobs printed is fenced within `text`. */
export interface NoticeBatch {
  type: 'jobs.finished'
  jobs: JobSnapshot[]
  /** Live jobs that are waiting for input. */
  atPrompt?: JobSnapshot[]
  text: string
}

export function batchOf(context: ToolContext, jobs: Endings): NoticeBatch {
  const notices = jobs.map((job) => noticeOf(context, job))
  if (jobs.dropped) {
    const lost = 'with their status and output, before you were told; too many had finished unread'
    notices.unshift(`background jobs that finished and were dropped, ${lost}: ${jobs.dropped}`)
  }
  const { flagged = [] } = jobs
  delete jobs.flagged
  const atPrompt = flagged.filter(({ id }) => isWaiting(context, id))
  notices.push(...flagged.map((job) => liveNoticeOf(context, job, atPrompt.includes(job))))
  return { type: 'jobs.finished', jobs, ...(atPrompt.length > 0 && { atPrompt }), text: notices.join('\n\n') }
}

/** Of a job that waits for input, or else of one that is only known to be quiet. */
function liveNoticeOf(context: ToolContext, job: JobSnapshot, isAtPrompt: boolean): string {
  const source = sourceOf(context, job.id)
  const state = isAtPrompt
    ? 'is waiting for input'
    : `has been quiet for ${duration(quietMs(context, job.id))}`
  const remedy = remedyFor(context, job.id)
  const heading = `background job ${job.id} (${job.kind}: ${oneLine(job.label, 160)}) ${state}; ${remedy}.`
  const tails = isFullScreen(source)
    ? []
    : tailSizes.map((maxBytes) => quoted('It', lastWords(source, maxBytes)))
  context.memory.of(job.id)[isAtPrompt ? 'toldOfPrompt' : 'toldOfQuiet'] = true
  const brief = `background job ${job.id} ${state}`
  return firstThatFits(job, source.limitBytes, ...tails.map((tail) => lines(heading, tail)), heading, brief)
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
