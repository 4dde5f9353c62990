// How owners and jobs begin, afresh or from an earlier host.
import type { JobSnapshot } from 'xstate-jobs'
import { decide, endOwnJobs, enrol, force, free, orphaned, ownOwners, shutDown, tearDown } from './endings.js'
import { announce, inOrder } from './order.js'
import { isCurrent, giveId, isFinal, isLive, newJob, noWork, ownerOf, refusal } from './records.js'
import { retain } from './retention.js'
import { register, scopeUnder, serving } from './scopes.js'
import type { Declaration, Hooks, Host, Job, Owner, Scope, Step } from './types.js'

export function openOwner(host: Host, id: string | undefined, above: Scope | undefined, parent?: Job): Owner {
  if (host.closing || (parent && (!isLive(parent) || parent.view.status !== 'running')))
    throw refusal('closed')
  const comesBack = !parent && !host.owners.some((other) => !other.parent && other.id === id && !other.gone)
  const abort = new AbortController()
  let resolveDisposal!: () => void
  const disposal = new Promise<void>((resolve) => (resolveDisposal = resolve))
  const dispose = () => (tearDown(host, [owner]), disposal)
  const owner: Owner = {
    id,
    parent,
    abort,
    disposal,
    resolveDisposal,
    handle: id === undefined ? undefined : { id, signal: abort.signal, dispose },
    scope: scopeUnder(above),
    running: new Set(),
    strays: new Set(),
    kept: [],
    dropped: 0,
    steps: [],
  }
  host.owners.push(owner)
  if (parent) register(owner.scope, 'controller')
  if (comesBack) restore(host, owner)
  return owner
}

export const storedJobsOf = (host: Host, id: string | undefined) =>
  [...(host.stored ?? [])].filter((job) => topOf(job.owner).id === id)

const topOf = (owner: Owner): Owner => (owner.parent ? topOf(owner.parent.owner) : owner)

function restore(host: Host, owner: Owner) {
  const finished: Job[] = []
  const beginnings: Step[] = []
  for (const earlier of storedJobsOf(host, owner.id)) {
    host.stored!.delete(earlier)
    if (earlier.endsWithHost) continue
    const { view, text, cursor, stopTimeoutMs } = earlier
    const job = newJob({ view: { ...view }, owner, text, cursor, place: host.sequence++ })
    host.stored!.add(job)
    if (isFinal(job)) {
      host.records.add(job)
      finished.push(job)
      continue
    }
    job.view.status = 'running'
    owner.running.add(job)
    if (earlier.hooks.persistence) {
      enrol(host, Object.assign(job, { stopTimeoutMs }), host.reattach(view.id))
      if (view.status === 'running') job.steps.push(() => announce(host, 'started', job))
      beginnings.push(() =>
        view.status === 'running' ? inOrder(job) : force(host, job, { interrupts: true }),
      )
    } else {
      enrol(host, job, noWork())
      beginnings.push(() => decide(host, job, { status: 'failed', detail: 'lost in a restart' }))
    }
  }
  for (const job of finished.sort((a, b) => a.view.finishedAt! - b.view.finishedAt!)) {
    job.endPlace = host.sequence++
    retain(host, job)
  }
  for (const begin of beginnings) begin()
}

function admit(host: Host, declaration: Declaration, inForeground: boolean) {
  const { kind, label, owner: handle, outputLimitBytes = 1, persist } = declaration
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

export function start(host: Host, declaration: Declaration, inForeground = false) {
  const { kind, label, outputLimitBytes, timeoutMs, stopTimeoutMs, persist, run } = declaration
  const owner = admit(host, declaration, inForeground)
  const view: JobSnapshot = {
    id: inForeground ? 'foreground:0' : '',
    kind,
    label,
    status: 'running',
    startedAt: host.clock.now(),
    reported: false,
    ...(outputLimitBytes !== undefined && { outputLimitBytes }),
    ...(owner.id !== undefined && { ownerSession: owner.id }),
  }
  const job = newJob({ view, owner, inForeground, stopTimeoutMs })
  owner.running.add(job)
  if (host.stored && !inForeground) giveId(host, job)
  const name = () => {
    if (!view.id) giveId(host, job)
    if (!inForeground) job.place ??= host.sequence++
  }

  let hooks: Partial<Hooks> | undefined
  try {
    const createOwner = (id: string) => (name(), openOwner(host, id, owner.scope.parent, job).handle)
    hooks = run(undefined, { jobs: { createOwner } })
  } catch (error) {
    view.status = 'failed'
    for (const stray of ownOwners(host, job)) owner.strays.add(stray)
    endOwnJobs(host, job)
    host.stored?.delete(job)
    free(host, job)
    throw error
  }
  name()
  enrol(host, job, isSound(hooks) ? hooks : failing(host, hooks))
  if (timeoutMs) {
    const reason = `timed out after ${timeoutMs} ms`
    job.timer = host.clock.setTimeout(() => force(host, job, { reason, interrupts: true }), timeoutMs)
  }
  const { teardown } = owner
  view.reported = teardown === 'disposal'
  inOrder(job, () => announce(host, 'started', job))
  if (teardown) (teardown === 'disposal' ? force : shutDown)(host, job)
  else if (persist && !job.hooks.persistence) force(host, job, { reason: 'no ticket', interrupts: true })
  return job
}

const isSound = (hooks?: Partial<Hooks>): hooks is Hooks => Boolean(hooks?.cancel && hooks.done)

function failing(host: Host, malformed: Partial<Hooks> | undefined): Hooks {
  host.warn()
  try {
    malformed?.cancel?.()
  } catch {}
  return { cancel() {}, done: Promise.resolve({ status: 'failed', detail: orphaned }) }
}
