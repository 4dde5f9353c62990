// How jobs and owners end. Whatever ends takes what is below it.
import { drop, finals, isFinal, isListed, isLive, jobsOf, refusal, textOf } from './records.js'
import { isInForce, serving } from './scopes.js'

export const orphaned = 'work may be orphaned'

export function tell(host, role, type, job) {
  if (!isListed(job)) return
  for (const entry of serving(job.owner.scope, role)) {
    try {
      if (isInForce(entry)) entry.value(type, job)?.catch?.(host.warn)
    } catch {
      host.warn()
    }
  }
}

/** Ties work to its record, which callers reach from here on. */
export function enrol(host, job, hooks) {
  Object.assign(job, { hooks, waiters: new Set() })
  if (hooks.log || hooks.readOutput) job.cursor ??= 0
  if (hooks.log) hooks.log.write = (text) => isLive(job) && (job.text += text)
  host.records.add(job)
  const broke = () => (host.warn(), workEnds(host, job, { status: 'failed' }))
  hooks.done.then((value) => (finals.includes(value?.status) ? workEnds(host, job, value) : broke()), broke)
}

export function stop(host, job, { reason, interrupts = false }) {
  if (job.isDetached) throw refusal('closed')
  const wasLive = isLive(job)
  if (wasLive && !job.inCancel) {
    job.inCancel = true
    try {
      job.hooks.cancel(reason)
    } finally {
      job.inCancel = false
    }
  }
  if (!interrupts) job.view.reported = true
  if (isLive(job)) {
    if (interrupts) job.interruption ??= reason
    if (job.view.status === 'running') windDown(host, job)
    else tell(host, 'changed', 'stopping', job)
  }
  return wasLive ? 'requested' : 'already-finished'
}

/** A stop with no caller to throw to. */
export function force(host, job, how = {}) {
  try {
    if (isLive(job)) stop(host, job, how)
  } catch {
    giveUp(host, job, how.reason)
  }
}

export function shutDown(host, job) {
  if (!isLive(job) || job.view.status === 'stopping') return
  if (!job.hooks.persistence) return force(host, job, { reason: 'the host shut down', interrupts: true })
  job.hooks.persistence.detach()
  endOwnJobs(host, job)
  textOf(job)
  job.isDetached = true
  letGo(host, job, 'detached')
}

export function workEnds(host, job, outcome) {
  if (!isLive(job)) return
  job.outcome = outcome
  if (ownOwners(host, job).length === 0) settle(host, job, outcome)
  else if (job.view.status === 'running') windDown(host, job)
}

export const endOwnJobs = (host, job) => ownOwners(host, job).forEach((owner) => tearDown(host, [owner]))

const ownOwners = (host, job) => host.owners.filter((owner) => owner.parent === job && !owner.gone)

function windDown(host, job) {
  job.view.status = 'stopping'
  host.clock.clearTimeout(job.timer)
  job.timer = host.clock.setTimeout(() => giveUp(host, job), job.stopTimeoutMs ?? host.limits.stopTimeoutMs)
  tell(host, 'changed', 'stopping', job)
  endOwnJobs(host, job)
}

function giveUp(host, job, reason = '') {
  if (!isLive(job)) return
  settle(host, job, { status: 'failed', detail: `${reason} ${orphaned}` })
  host.warn()
}

function settle(host, job, { status, detail }) {
  const { view, interruption, outcome } = job
  if (interruption && !detail?.includes(interruption))
    detail = [interruption, detail].filter(Boolean).join('; ')
  const wasRunning = view.status === 'running'
  job.text = job.cursor === undefined ? (outcome?.output ?? '') : textOf(job)
  Object.assign(view, { status, detail, data: outcome?.data, finishedAt: host.clock.now() })
  if (wasRunning) endOwnJobs(host, job)
  job.endPlace = host.sequence++
  letGo(host, job, 'ended')
  tell(host, 'done', 'ended', job)
  retain(host, job)
}

function letGo(host, job, type) {
  host.clock.clearTimeout(job.timer)
  free(job)
  for (const release of job.waiters) release()
  tell(host, 'changed', type, job)
}

export function free(job) {
  const { owner } = job
  owner.running.delete(job)
  if (owner.running.size === 0 && owner.teardown) queueMicrotask(owner.leave)
}

export function retain(host, job) {
  if (!isListed(job) || (host.stored && host.closing)) return
  job.counts = true
  const kept = jobsOf(host, job.owner).filter((other) => other.counts)
  if (kept.length <= host.limits.maxFinishedJobsPerOwner) return
  kept.sort((a, b) => a.endPlace - b.endPlace)
  const victim = kept.find((other) => other.view.reported) ?? kept[0]
  if (!victim.view.reported) {
    job.owner.dropped++
    host.warn()
  }
  host.stored?.delete(victim)
  drop(host, victim)
  tell(host, 'changed', 'removed', victim)
}

/** `teardown` is `disposal`, for good, or `shutdown`, which leaves the records to the next host. */
export function tearDown(host, owners, teardown = 'disposal') {
  const fresh = owners.filter((owner) => !owner.teardown)
  for (const owner of fresh) {
    owner.teardown = teardown
    owner.leave = () => leave(host, owner)
  }
  const idle = fresh.filter((owner) => owner.running.size === 0)
  for (const owner of fresh) {
    if (teardown === 'disposal') for (const job of jobsOf(host, owner)) job.view.reported = true
    owner.notices?.close()
    owner.abort.abort()
    for (const job of jobsOf(host, owner)) (teardown === 'disposal' ? force : shutDown)(host, job)
    if (idle.includes(owner)) queueMicrotask(owner.leave)
  }
}

function leave(host, owner) {
  const jobs = jobsOf(host, owner)
  for (const job of jobs) {
    if (owner.teardown === 'disposal') host.stored?.delete(job)
    drop(host, job)
  }
  if (jobs.some(isListed)) tell(host, 'changed', 'removed', jobs.find(isListed))
  owner.gone = owner.scope.disposed = true
  owner.left()
  const { parent } = owner
  if (parent?.outcome && !isFinal(parent)) workEnds(host, parent, parent.outcome)
}
