import type { JobSnapshot } from 'xstate-jobs'
import { byEnding, isFinal, isListed, jobsOf, snapshot } from './records.js'
import { register } from './scopes.js'
import type { Host, Job, Owner } from './types.js'

const delaysMs = [25, 250, 1000, 4000, 16_000]

export interface NoticeOptions {
  wake(this: void, batch: JobSnapshot[]): void
  maxWakes: number
}

/** For a `wake` that returns or throws at once. `../../notices/` has the rest. */
export function openNotices(host: Host, owner: Owner, { wake, maxWakes }: NoticeOptions) {
  owner.notices?.close()
  let [isOpen, isBusy, wakes, failures] = [!owner.teardown, false, 0, 0]
  let timer: unknown

  const untold = () =>
    jobsOf(host, owner)
      .filter((job) => isListed(job) && isFinal(job) && !job.view.reported)
      .sort(byEnding)
  const isOwed = () => isOpen && untold().length + owner.dropped > 0
  const endingsOf = (jobs: Job[]) =>
    Object.assign(jobs.map(snapshot), { dropped: owner.dropped || undefined })
  // A read withdraws a notice, but leaves the timer to find that out.
  let hasNews = isOwed()

  const thenReview =
    <Result>(change: () => Result) =>
    (): Result => {
      const result = change()
      if (isOpen && hasNews && !isBusy && wakes < maxWakes && failures < delaysMs.length) {
        timer ??= host.clock.setTimeout(due, delaysMs[failures]!)
      } else {
        host.clock.clearTimeout(timer)
        timer = undefined
      }
      return result
    }
  const report = (jobs: Job[]) => {
    for (const job of jobs) job.view.reported = true
    const endings = endingsOf(jobs)
    owner.dropped = 0
    hasNews = isOwed()
    return endings
  }
  const due: () => void = thenReview(() => {
    timer = undefined
    if (!(hasNews = isOwed())) return
    const batch = untold().slice(0, 20)
    try {
      wake(endingsOf(batch))
      ;[wakes, failures] = [wakes + 1, 0]
      report(batch)
    } catch {
      failures++
      host.warn()
    }
  })

  const hear = thenReview(() => (hasNews = true))
  register(owner.scope, 'done', (_, job) => job.view.reported || hear())
  if (hasNews) hear()
  const notices = {
    take: thenReview(() => (isOwed() ? report(untold().slice(0, 20)) : undefined)),
    busy: thenReview(() => void (isBusy = true)),
    idle: thenReview(() => void (isBusy = false)),
    personSpoke: thenReview(() => void (wakes = failures = 0)),
    close: thenReview(() => void (isOpen = false)),
  }
  owner.notices = notices
  return notices
}
