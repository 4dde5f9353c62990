import type { Endings, JobSnapshot } from '../../../actors/index.js'
import { bytesOf, oneLine } from '../../text/wording.js'
import { limitOf, sourceOf, type ToolContext } from './context.js'
import { errorBefore, lastWords, quoted, tailSizes } from './last-words.js'
import { isPromptDue, isWaiting, remedyFor } from './prompts.js'
import { quietMs } from './quiet.js'
import { isFullScreen } from './screen.js'
import { extentOf, showTail } from './shown.js'
import type { Telling } from './untold-lines.js'
import { duration, firstThatFits, idAndName, lines, statusLine } from './wording.js'

/** The notices that a model is due at one moment. */
export interface NoticeBatch {
  /** With this, the batch can be sent as an XState event. */
  type: 'jobs.finished'
  /** The jobs that have ended. It can be empty, so always pass on `text`. */
  jobs: JobSnapshot[]
  /** Live jobs that are waiting for input. */
  atPrompt?: JobSnapshot[]
  /** Jobs that have printed lines which match their `notify_on`. */
  notifying?: JobSnapshot[]
  /** The notices, as the model should get them. */
  text: string
}

/** Puts a job in the next notice, for as long as it has a prompt or lines to tell of. */
export function flagJob(context: ToolContext, id: string): void {
  const isDue = () => context.memory.of(id).untoldLines?.isEmpty === false || isPromptDue(context, id)
  context.news.notices?.flag(id, isDue, { evenIfEnded: true })
}

export function batchOf(context: ToolContext, jobs: Endings): NoticeBatch | undefined {
  return compose(context, jobs).batch
}

/** Hands the host a batch. If that fails, what the batch would have told is owed again. */
export function wakeWith(
  context: ToolContext,
  jobs: Endings,
  wake: (batch: NoticeBatch) => unknown,
): unknown {
  const { inDelivery } = context.news
  const ids = jobs.map(({ id }) => id)
  const { batch, giveBack } = compose(context, jobs)
  const failed = (error: unknown): never => {
    for (const id of ids) inDelivery.delete(id)
    giveBack()
    context.news.announce()
    throw error
  }
  const delivered = (): void => ids.forEach((id) => inDelivery.delete(id))
  for (const id of ids) inDelivery.add(id)
  try {
    const result = batch && wake(batch)
    // A wake that returns no promise must count as told in this same turn.
    const isPending = typeof (result as Partial<PromiseLike<unknown>> | undefined)?.then === 'function'
    return isPending ? Promise.resolve(result).then(delivered, failed) : delivered()
  } catch (error) {
    return failed(error)
  }
}

/** There is no batch if a wait has told everything since the jobs were flagged. */
function compose(context: ToolContext, jobs: Endings) {
  const notices = jobs.map((job) => noticeOf(context, job))
  if (jobs.dropped) {
    const lost = 'with their status and output, before you were told; too many had finished unread'
    notices.unshift(`background jobs that finished and were dropped, ${lost}: ${jobs.dropped}`)
  }
  const { flagged = [] } = jobs
  delete jobs.flagged
  const quiet = flagged.filter(({ id }) => isPromptDue(context, id))
  const atPrompt = quiet.filter(({ id }) => isWaiting(context, id))
  // After the endings, so that a line which one of them quotes is not told twice.
  const matches = flagged.map((job) =>
    context.memory.of(job.id).untoldLines?.take(job, limitOf(context, job)),
  )
  const notifying = flagged.filter((_, index) => matches[index])
  const tellings = [
    ...matches.filter((telling) => telling !== undefined),
    ...quiet.map((job) => liveNoticeOf(context, job, atPrompt.includes(job))),
  ]
  const text = [...notices, ...tellings.map((telling) => telling.text)].join('\n\n')
  const batch: NoticeBatch = {
    type: 'jobs.finished',
    jobs,
    ...(atPrompt.length > 0 && { atPrompt }),
    ...(notifying.length > 0 && { notifying }),
    text,
  }
  return { batch: text ? batch : undefined, giveBack: () => tellings.forEach(({ giveBack }) => giveBack()) }
}

/** Of a job that waits for input, or else of one that is only known to be quiet. */
function liveNoticeOf(context: ToolContext, job: JobSnapshot, isAtPrompt: boolean): Telling {
  const source = sourceOf(context, job.id)
  const state = isAtPrompt
    ? 'is waiting for input'
    : `has been quiet for ${duration(quietMs(context, job.id))}`
  const remedy = remedyFor(context, job.id)
  const heading = `background job ${idAndName(job)} (${job.kind}: ${oneLine(job.label, 160)}) ${state}; ${remedy}.`
  const tails = isFullScreen(source)
    ? []
    : tailSizes.map((maxBytes) => quoted('It', lastWords(source, maxBytes)))
  const setTold = (isTold: boolean): void => {
    context.memory.of(job.id)[isAtPrompt ? 'toldOfPrompt' : 'toldOfQuiet'] = isTold
  }
  setTold(true)
  const brief = `background job ${job.id} ${state}`
  const wordings = [...tails.map((tail) => lines(heading, tail)), heading, brief]
  return { text: firstThatFits(job, source.limitBytes, ...wordings), giveBack: () => setTold(false) }
}

export function noticeOf(context: ToolContext, job: JobSnapshot, roomBytes = Infinity): string {
  const limitBytes = Math.min(limitOf(context, job), roomBytes)
  const heading = (labelBytes: number, status: string): string =>
    `background job ${idAndName(job)} (${job.kind}: ${oneLine(job.label, labelBytes)}) finished ${status}`
  const status = statusLine(job, limitBytes)
  const full = heading(160, status)
  const hint = `job_output ${job.id} gives its output.`

  const source = sourceOf(context, job.id)
  for (const maxBytes of tailSizes) {
    const tail = lastWords(source, maxBytes)
    const text =
      extentOf(source).size === 0
        ? full
        : lines(full, quoted(`${hint} It`, tail) || hint, errorBefore(source, tail, maxBytes))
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
