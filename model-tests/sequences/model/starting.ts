// How owners and jobs begin, afresh or from an earlier host.
import {
  endOwnJobs,
  enrol,
  force,
  free,
  orphaned,
  retain,
  shutDown,
  tearDown,
  tell,
  workEnds,
} from './endings.js'
import { isCurrent, giveId, isFinal, isLive, ownerOf, refusal } from './records.js'
import { register, scopeUnder, serving } from './scopes.js'

export function openOwner(host, id, above, parent) {
  if (host.closing || (parent && (!isLive(parent) || parent.view.status !== 'running')))
    throw refusal('closed')
  const comesBack = !parent && !host.owners.some((other) => !other.parent && other.id === id && !other.gone)
  const owner = { id, parent, scope: scopeUnder(above), running: new Set(), kept: [], dropped: 0 }
  owner.abort = new AbortController()
  owner.disposal = new Promise((resolve) => (owner.left = resolve))
  const dispose = () => (tearDown(host, [owner]), owner.disposal)
  owner.handle = id && { id, signal: owner.abort.signal, dispose }
  host.owners.push(owner)
  if (parent) register(owner.scope, 'controller', 'its parent job')
  if (comesBack) restore(host, owner)
  return owner
}

export const storedJobsOf = (host, id) => [...(host.stored ?? [])].filter((job) => topOf(job.owner).id === id)

const topOf = (owner) => (owner.parent ? topOf(owner.parent.owner) : owner)

function restore(host, owner) {
  const [finished, beginnings] = [[], []]
  for (const earlier of storedJobsOf(host, owner.id)) {
    host.stored.delete(earlier)
    if (earlier.endsWithHost) continue
    const { view, text, cursor, stopTimeoutMs } = earlier
    const job = { view: { ...view }, owner, text, cursor, place: host.sequence++ }
    host.stored.add(job)
    if (isFinal(job)) {
      host.records.add(job)
      finished.push(job)
      continue
    }
    job.view.status = 'running'
    owner.running.add(job)
    if (earlier.hooks.persistence) {
      enrol(host, Object.assign(job, { stopTimeoutMs }), host.reattach(view.id))
      const announce = () => job.view.status === 'running' && tell(host, 'changed', 'started', job)
      beginnings.push(view.status === 'stopping' ? () => force(host, job, { interrupts: true }) : announce)
    } else {
      enrol(host, job, { cancel() {}, done: new Promise(() => {}) })
      beginnings.push(() => workEnds(host, job, { status: 'failed', detail: 'lost in a restart' }))
    }
  }
  for (const job of finished.sort((a, b) => a.view.finishedAt - b.view.finishedAt)) {
    job.endPlace = host.sequence++
    retain(host, job)
  }
  for (const begin of beginnings) begin()
}

function admit(host, { kind, label, owner: handle, outputLimitBytes, persist }, inForeground) {
  const given = handle && ownerOf(host, handle)
  const limit = host.limits.maxConcurrentJobsPerOwner
  if (host.closing) throw refusal('closed')
  if (serving(given?.scope ?? host.root, 'controller').length === 0) {
    throw refusal('no-controller', 'no job controller serves this agent')
  }
  if (!kind) throw refusal('invalid-job', 'invalid job kind')
  if (!label) throw refusal('invalid-job', 'invalid job label')
  if (outputLimitBytes <= 0) throw refusal('invalid-job', 'invalid outputLimitBytes')
  if (persist && (inForeground || given?.parent || !host.stored)) throw refusal('unsupported')
  const owner = handle ? given : (ownerOf(host, undefined) ?? openOwner(host, undefined, host.root))
  if (!owner || owner.teardown || !isCurrent(host, owner)) throw refusal('stale-owner')
  const running = [...owner.running]
  if (
    inForeground ? running.length >= 2 * limit : running.filter((job) => !job.inForeground).length >= limit
  ) {
    throw refusal('limit-reached', `background job limit reached for this owner (limit: ${limit})`)
  }
  return owner
}

export function start(host, declaration, inForeground = false) {
  const { kind, label, outputLimitBytes, timeoutMs, stopTimeoutMs, persist, run } = declaration
  const owner = admit(host, declaration, inForeground)
  const view = { kind, label, outputLimitBytes, ownerSession: owner.id, startedAt: host.clock.now() }
  Object.assign(view, { id: inForeground ? 'foreground:0' : undefined, status: 'running', reported: false })
  const job = { view, owner, inForeground, stopTimeoutMs, text: '' }
  owner.running.add(job)
  if (host.stored && !inForeground) giveId(host, job)
  const name = () => {
    if (!view.id) giveId(host, job)
    if (!inForeground) job.place ??= host.sequence++
  }

  let hooks
  try {
    const createOwner = (id) => (name(), openOwner(host, id, owner.scope.parent, job).handle)
    hooks = run(undefined, { jobs: { createOwner } })
  } catch (error) {
    endOwnJobs(host, job)
    view.status = 'failed'
    host.stored?.delete(job)
    free(job)
    throw error
  }
  name()
  enrol(host, job, hooks?.cancel && hooks.done ? hooks : failing(host, hooks))
  if (timeoutMs) {
    const reason = `timed out after ${timeoutMs} ms`
    job.timer = host.clock.setTimeout(() => force(host, job, { reason, interrupts: true }), timeoutMs)
  }
  const { teardown } = owner
  view.reported = teardown === 'disposal'
  tell(host, 'changed', 'started', job)
  if (teardown) (teardown === 'disposal' ? force : shutDown)(host, job)
  else if (persist && !job.hooks.persistence) force(host, job, { reason: 'no ticket', interrupts: true })
  return job
}

function failing(host, malformed) {
  host.warn()
  try {
    malformed?.cancel?.()
  } catch {}
  return { cancel() {}, done: Promise.resolve({ status: 'failed', detail: orphaned }) }
}
