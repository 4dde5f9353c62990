// A wait is cut short when another of the owner's jobs fails, or prints a line that matches its `notify_on`.
import { setTimeout as sleep } from 'node:timers/promises'
import { succeeded, type JobSnapshot } from '../../../actors/index.js'
import { bytesOf } from '../../text/wording.js'
import { ownJobs, type ToolContext } from './context.js'
import { noticeOf } from './notice-text.js'
import type { Source } from './shown.js'
import type { Wait } from './wait-answer.js'
import { lines } from './wording.js'

/** Lines that come together are told together, and what was awaited comes first if it is there already. */
const gatherMs = 100

function hasFailed({ news }: ToolContext, job: JobSnapshot): boolean {
  return job.finishedAt !== undefined && !job.reported && !succeeded(job) && !news.inDelivery.has(job.id)
}

/** Resolves with the first job, apart from these, that has news. It uses nothing up. */
export async function firstNews(context: ToolContext, apartFrom: string[], signal: AbortSignal) {
  const { jobs, owner, memory, news } = context
  const hasNews = (job: JobSnapshot) =>
    hasFailed(context, job) || memory.of(job.id).untoldLines?.isEmpty === false
  const find = () => ownJobs(context).find((job) => !apartFrom.includes(job.id) && hasNews(job))
  let changed = (): void => {}
  let releaseWakes: (() => void) | undefined
  signal.throwIfAborted()
  const stops = [news.listen(() => changed()), jobs.onChange(() => changed(), owner), () => releaseWakes?.()]
  signal.addEventListener('abort', () => stops.forEach((stop) => stop()))
  for (;;) {
    while (!find()) await new Promise<void>((resolve) => (changed = resolve))
    signal.throwIfAborted()
    // A wake would take the news, and leave the model in its wait.
    releaseWakes = news.notices?.hold()
    await sleep(gatherMs, undefined, { signal })
    const job = find()
    if (job) return { newsOf: job.id }
    releaseWakes?.()
  }
}

/**
 * Tells the news that cut a wait short, if any did, in at most half of the answer. `sources` have the room that is left.
 * The news of any further jobs stays owed.
 */
export function tellNews(context: ToolContext, { results }: Wait, sources: Source[]) {
  if (typeof results !== 'object' || !('newsOf' in results)) return { text: '', sources }
  const { jobs, owner, memory } = context
  const room = Math.floor(Math.min(...sources.map(({ limitBytes }) => limitBytes)) / 2)
  const job = ownJobs(context).find(({ id }) => id === results.newsOf)
  const ending = job && hasFailed(context, job) ? noticeOf(context, job, room) : ''
  if (ending) jobs.acknowledge(results.newsOf, owner)
  const matches = job && memory.of(job.id).untoldLines?.take(job, room - bytesOf(ending) - 1)
  const text = lines(ending, matches?.text) || '(another answer or notice has that news)'
  const withLessRoom = (source: Source) => ({ ...source, limitBytes: source.limitBytes - bytesOf(text) - 1 })
  return { text, sources: sources.map(withLessRoom) }
}
