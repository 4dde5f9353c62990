// How jobs and owners end. Whatever ends takes what is below it, and ends after that.
import type { JobOutcome } from 'xstate-jobs'
import { announce, inOrder } from './order.js'
import { drop, finals, isFinal, isListed, isLive, jobsOf, refusal, textOf } from './records.js'
import { retain } from './retention.js'
import type { Hooks, Host, Job, Owner } from './types.js'

export const orphaned = 'work may be orphaned'

interface Request {
  reason?: string | undefined
  interrupts?: boolean
}

/** Ties work to its record, which callers reach from here on. */
export function enrol(host: Host, job: Job, hooks: Hooks): void {
  job.hooks = hooks
  if (hooks.log || hooks.readOutput) job.cursor ??= 0
  if (hooks.log) hooks.log.write = (text) => isLive(job) && (job.text += text)
  host.records.add(job)
  const broke = () => (host.warn(), decide(host, job, { status: 'failed' }))
  hooks.done.then((value) => (finals.includes(value?.status) ? decide(host, job, value) : broke()), broke)
}

const isUndecided = (job: Job) => isLive(job) && !job.outcome

export function stop(host: Host, job: Job, { reason, interrupts = false }: Request) {
  if (job.isDetached) throw refusal('closed')
  const wasLive = isLive(job)
  if (isUndecided(job) && !job.inCancel) {
    job.inCancel = true
    try {
      job.hooks.cancel(reason)
    } finally {
      job.inCancel = false
    }
  }
  if (!interrupts) job.view.reported = true
  if (!wasLive) return 'already-finished'
  if (!isUndecided(job)) inOrder(job)
  else {
    if (interrupts) job.interruption ??= reason
    if (job.view.status === 'running') windDown(host, job)
    else inOrder(job, () => announce(host, 'stopping', job))
  }
  return 'requested'
}

/** A stop with no caller to throw to. */
export function force(host: Host, job: Job, request: Request = {}): void {
  try {
    if (isLive(job)) stop(host, job, request)
  } catch {
    giveUp(host, job, request.reason)
  }
}

export function shutDown(host: Host, job: Job): void {
  if (!isLive(job) || job.view.status === 'stopping') return inOrder(job)
  if (!job.hooks.persistence || job.inForeground || job.endsWithHost) {
    return inOrder(job, () => force(host, job, { reason: 'the host shut down', interrupts: true }))
  }
  job.isDetaching = true
  inOrder(job, () => endOwnJobs(host, job))
  endIfReady(host, job)
}

/** Only the first outcome counts. */
export function decide(host: Host, job: Job, outcome: JobOutcome): void {
  if (!isUndecided(job)) return inOrder(job)
  const { interruption } = job
  const isSaid = !interruption || outcome.detail?.includes(interruption)
  const detail = isSaid ? outcome.detail : [interruption, outcome.detail].filter(Boolean).join('; ')
  job.outcome = { ...outcome, detail }
  job.steps.push(() => host.clock.clearTimeout(job.timer))
  if (ownOwners(host, job).length > 0 && job.view.status === 'running') windDown(host, job)
  else endIfReady(host, job)
}

export const ownOwners = (host: Host, job: Job) =>
  host.owners.filter((owner) => owner.parent === job && !owner.gone)

export function endOwnJobs(host: Host, job: Job): void {
  for (const owner of ownOwners(host, job)) tearDown(host, [owner])
}

function windDown(host: Host, job: Job): void {
  const { clock, limits } = host
  const startTimer = () =>
    (job.timer = clock.setTimeout(() => giveUp(host, job), job.stopTimeoutMs ?? limits.stopTimeoutMs))
  job.view.status = 'stopping'
  job.isDetaching = false
  inOrder(
    job,
    () => clock.clearTimeout(job.timer),
    () => announce(host, 'stopping', job),
    () => endOwnJobs(host, job),
    ...(job.outcome ? [] : [startTimer]),
  )
}

function giveUp(host: Host, job: Job, reason = ''): void {
  if (isUndecided(job)) host.warn()
  decide(host, job, { status: 'failed', detail: `${reason} ${orphaned}` })
}

function endIfReady(host: Host, job: Job): void {
  const { outcome, view } = job
  if (!isLive(job) || ownOwners(host, job).length > 0 || !(outcome || job.isDetaching)) return inOrder(job)
  job.text = job.cursor === undefined ? (outcome?.output ?? '') : textOf(job)
  if (outcome) {
    const { status, detail, data } = outcome
    Object.assign(view, { status, detail, data, finishedAt: host.clock.now() })
  } else {
    job.isDetached = true
    job.hooks.persistence!.detach()
  }
  inOrder(job, () => letGo(host, job))
}

function letGo(host: Host, job: Job): void {
  host.clock.clearTimeout(job.timer)
  job.endPlace = host.sequence++
  free(host, job)
  for (const release of job.waiters) release()
  if (isFinal(job)) announce(host, 'ended', job, () => retain(host, job))
  else announce(host, 'detached', job)
}

export function free(host: Host, job: Job): void {
  job.owner.running.delete(job)
  leaveIfIdle(host, job.owner)
}

/** All the owners refuse new jobs before any `cancel` is called. */
export function tearDown(host: Host, owners: Owner[], teardown: Owner['teardown'] = 'disposal'): void {
  for (const owner of owners.filter((each) => !each.teardown)) {
    owner.teardown = teardown
    owner.steps.push(() => {
      if (teardown === 'disposal') for (const job of jobsOf(host, owner)) job.view.reported = true
      owner.notices?.close()
      owner.abort.abort()
    })
    owner.steps.push(() => {
      for (const job of jobsOf(host, owner).filter(isLive))
        (teardown === 'disposal' ? force : shutDown)(host, job)
    })
  }
  for (const owner of owners) leaveIfIdle(host, owner)
}

function leaveIfIdle(host: Host, owner: Owner): void {
  if (owner.teardown && !owner.isLeaving && owner.running.size + owner.strays.size === 0) {
    owner.isLeaving = true
    owner.steps.push(() => queueMicrotask(() => leave(host, owner)))
  }
  inOrder(owner)
}

function leave(host: Host, owner: Owner): void {
  const jobs = jobsOf(host, owner)
  for (const job of jobs) {
    if (owner.teardown === 'disposal') host.stored?.delete(job)
    drop(host, job)
  }
  const listed = jobs.find(isListed)
  if (listed) announce(host, 'removed', listed)
  owner.gone = owner.scope.disposed = true
  owner.resolveDisposal()
  const { parent } = owner
  if (parent?.owner.strays.delete(owner)) leaveIfIdle(host, parent.owner)
  else if (parent) endIfReady(host, parent)
}
