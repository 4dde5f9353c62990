// The invariants. Each compares the registry with itself, or with what the test did to it.
import { isDeepStrictEqual } from 'node:util'
import type { JobChange, JobSnapshot } from 'xstate-jobs'
import { above, isFinal, isLive, type Handle, type Job } from './facts.js'
import { stopTimeoutMs, type Host } from './host.js'

/** A stored job may have been started, or have ended, under an earlier host. */
const wholeStory = /^(started|stored( started)?)( stopping)*( ended| detached)?( removed)?$/

/** For every snapshot that the test comes by, wherever from. */
export function noteSnapshot(host: Host, snapshot: JobSnapshot): void {
  // An outcome that was sent straight to the actor, with no time, gets one a microtask later.
  if (snapshot.finishedAt === undefined) return
  const job = host.jobOf(snapshot)
  const { status, detail, data, finishedAt } = snapshot
  const ending = JSON.stringify({ status, detail, data, finishedAt })
  host.check((job.ending ??= ending) === ending, 'an ending never changes', job)
}

/** The first listener, which hears of every change before any other can react to it. */
export function hearFirst(host: Host, { type, snapshot }: JobChange): void {
  const job = host.jobOf(snapshot)
  if (type === 'started' || type === 'stopping') host.hold(job, snapshot.id)
  job.story.push(type)
  host.check(wholeStory.test(job.story.join(' ')), `changes come in order, not ${job.story.join()}`, job)
  noteSnapshot(host, snapshot)
  const children = host.jobs.filter((other) => above(other).includes(job))
  if (type === 'started')
    host.meet(
      'a job with its own jobs is promoted',
      job.actor?.id.startsWith('fore') && children.some(isLive),
    )
  if (type !== 'ended' && type !== 'detached') return
  for (const child of children) {
    const isHeardOut = child.story.length === 0 || child.story.includes('ended')
    host.check(isHeardOut && !isLive(child), 'children end first', child)
    host.meet(`a job with its own jobs is ${type}`, child.story.length > 0)
    host.meet('a job with its own jobs is given up on', snapshot.detail?.includes('orphaned') && child.held)
  }
}

/** A handle's disposal has resolved, or with no handle the registry's. */
export function checkGone(host: Host, handle?: Handle): void {
  for (const job of host.jobs.filter((each) => !handle || above(each).includes(handle))) {
    host.check(!isLive(job), 'nothing is live after its owner or share', job)
    if (!handle?.shareOf || !job.wasCancelled) continue
    host.meet('a leftover ends with its share', job.isLeftover)
    host.meet('a job ends with a share above its own', job.handle?.shareOf === handle)
  }
  for (const each of host.handles.filter((other) => !handle || [other, ...above(other)].includes(handle))) {
    for (const { since } of each.awaited) {
      host.check(host.clock.now() >= since + stopTimeoutMs, 'a disposal awaits what it was given')
    }
  }
}

export function checkViews(host: Host): void {
  for (const { owner, view } of host.handles) {
    host.check(isDeepStrictEqual(view!.getSnapshot(), host.registry.list(owner)), 'view equals list')
  }
}

/** No promise callback is waiting to run. */
export function checkAtRest(host: Host): void {
  for (const job of host.jobs) checkJob(host, job)
  checkViews(host)
  for (const { view, lastViewed } of host.handles) {
    host.check(isDeepStrictEqual(lastViewed, view!.getSnapshot()), "a view's listener has the latest list")
  }
}

function checkJob(host: Host, job: Job): void {
  host.check(job.tellings.length <= 1, `each ending is told once, not ${job.tellings.join(' and ')}`, job)
  if (!job.held || job.isDetached) return
  if (job.offers.length > 0) job.firstOffers ??= [...job.offers]
  const snapshot = job.held.get()
  const { status } = snapshot
  const children = host.jobs.filter((other) => above(other).includes(job) && isLive(other))
  noteSnapshot(host, snapshot)
  if (isFinal(snapshot)) {
    host.check(
      job.firstOffers?.some((offer) => offer === status),
      'the first outcome is final',
      job,
    )
    host.check(children.length === 0, 'children end first', job)
    return
  }
  host.check(!job.ending, 'an ending never changes', job)
  host.meet('a job with an outcome waits for its own jobs', job.firstOffers && children.length > 0)
  host.meet(
    'a job that waits is offered another outcome',
    job.offers.some((offer) => job.firstOffers?.includes(offer) === false),
  )
  if (status === 'stopping')
    return host.check(job.wasCancelled || job.firstOffers, 'a stopping job was asked to stop', job)
  const mayBeDetaching = host.isClosing && host.store && job.plan.persist
  host.check(!job.firstOffers, 'a job that has an outcome is not running', job)
  host.check(mayBeDetaching || !job.handle?.owner?.signal.aborted, 'a disposal stops its jobs', job)
}

/** Each listener has heard some of what the first one has, in the same order. */
export function checkOrder(host: Host): void {
  const [all = [], ...others] = host.hearings
  for (const heard of others) {
    let next = 0
    const isInOrder = heard.every((change) => (next = all.indexOf(change, next) + 1) > 0)
    host.check(isInOrder, 'all listeners hear one order')
  }
}
