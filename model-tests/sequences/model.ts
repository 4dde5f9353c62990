// The contract as plain lists and flags, with the registry's method names. It imports nothing from the product.

import { createScopes, isInForce } from './model-scopes.js'

const finals = ['completed', 'killed', 'failed']
const orphaned = 'work may be orphaned'
const isLive = (job) => !finals.includes(job.view.status)
const refusal = (code, message = '') => Object.assign(new Error(message), { code })

export function createModel({ clock, onWarning: warn, ...limits }) {
  const records = new Set()
  const { root, registrar, createScope, serving } = createScopes()
  const nobody = { scope: root, slots: 0 }
  const owners = []
  const ids = []
  let endings = 0
  let closing

  const ownerOf = (handle) => (handle ? owners.find((owner) => owner.handle === handle) : nobody)
  const jobsOf = (owner) => [...records].filter((job) => job.owner === owner)
  const isCurrent = (owner) => owners.findLast((other) => other.id === owner.id) === owner
  const snapshot = (job) => structuredClone(job.view)

  function reaches(handle, job) {
    const caller = ownerOf(handle)
    if (job.owner === nobody) return true
    if (!caller || caller.gone) return false
    return caller === job.owner || (caller.id === job.owner.id && isCurrent(caller))
  }

  function find(id, handle) {
    const job = [...records].find(({ view }) => view.id === id)
    if (!job) throw refusal('unknown-job', `unknown job ${id}`)
    if (!reaches(handle, job)) throw refusal('foreign-job', `job ${id} belongs to another session`)
    return job
  }

  function tell(role, owner, argumentsNow) {
    for (const entry of serving(owner.scope, role)) {
      if (!isInForce(entry) || (role === 'done' && closing)) continue
      try {
        entry.value(...argumentsNow())?.catch(warn)
      } catch {
        warn()
      }
    }
  }
  const tellChanged = (owner) => tell('changed', owner, () => [owner.handle])

  function start({ kind, label, owner: handle, outputLimitBytes, timeoutMs, stopTimeoutMs, run }) {
    const owner = ownerOf(handle)
    const limit = limits.maxConcurrentJobsPerOwner
    if (closing) throw refusal('closed')
    if (serving(owner?.scope ?? root, 'controller').length === 0) {
      throw refusal('no-controller', 'no job controller serves this agent')
    }
    if (!kind) throw refusal('invalid-job', 'invalid job kind')
    if (!label) throw refusal('invalid-job', 'invalid job label')
    if (outputLimitBytes <= 0) throw refusal('invalid-job', 'invalid outputLimitBytes')
    if (owner === nobody && !owners.includes(nobody)) owners.push(nobody)
    if (!owner || owner.disposal || !isCurrent(owner)) throw refusal('stale-owner')
    if (owner.slots >= limit) {
      throw refusal('limit-reached', `background job limit reached for this owner (limit: ${limit})`)
    }

    owner.slots++
    let hooks
    try {
      hooks = run()
    } catch (error) {
      freeSlot(owner)
      throw error
    }
    const id = `${kind}-${ids.filter((other) => other.startsWith(kind)).length + 1}`
    ids.push(id)
    if (!hooks?.cancel || !hooks.done) {
      warn()
      try {
        hooks?.cancel?.()
      } catch {}
      hooks = { cancel() {}, done: Promise.resolve({ status: 'failed', detail: orphaned }) }
    }
    const view = { id, kind, label, outputLimitBytes, ownerSession: owner.id, startedAt: clock.now() }
    Object.assign(view, { status: 'running', reported: Boolean(owner.disposal) })
    const job = { view, owner, hooks, stopTimeoutMs, waiters: new Set(), unread: '' }
    records.add(job)
    const broke = () => (warn(), settle(job, { status: 'failed' }))
    hooks.done.then((value) => (finals.includes(value?.status) ? settle(job, value) : broke()), broke)
    if (timeoutMs) {
      const reason = `timed out after ${timeoutMs} ms`
      job.timer = clock.setTimeout(() => force(job, { reason, interrupts: true }), timeoutMs)
    }
    const tooLate = owner.disposal
    tellChanged(owner)
    if (tooLate) force(job, {})
    return id
  }

  function stop(job, { reason, interrupts }) {
    if (isLive(job) && !job.inCancel) {
      job.inCancel = true
      try {
        job.hooks.cancel(reason)
      } finally {
        job.inCancel = false
      }
    }
    if (!interrupts) job.view.reported = true
    if (!isLive(job)) return 'already-finished'
    if (interrupts) job.interruption ??= reason
    if (job.view.status === 'running') {
      clock.clearTimeout(job.timer)
      job.timer = clock.setTimeout(() => giveUp(job), job.stopTimeoutMs ?? limits.stopTimeoutMs)
    }
    job.view.status = 'stopping'
    tellChanged(job.owner)
    return 'requested'
  }

  function force(job, how) {
    try {
      stop(job, how)
    } catch {
      giveUp(job, how.reason)
    }
  }

  function giveUp(job, reason = '') {
    settle(job, { status: 'failed', detail: `${reason} ${orphaned}` })
    warn()
  }

  function settle(job, { status, detail, output, data }) {
    if (!isLive(job)) return
    const { view, owner, interruption, waiters } = job
    if (interruption && !detail?.includes(interruption))
      detail = [interruption, detail].filter(Boolean).join('; ')
    Object.assign(view, { status, detail, data, finishedAt: clock.now() })
    view.reported ||= waiters.size > 0
    Object.assign(job, { output, place: endings++, unread: job.hooks.readOutput?.() })
    clock.clearTimeout(job.timer)
    freeSlot(owner)
    for (const release of waiters) release()
    tellChanged(owner)
    tell('done', owner, () => [snapshot(job), owner.handle])

    job.announced = true
    const kept = jobsOf(owner).filter((other) => other.announced)
    if (kept.length <= limits.maxFinishedJobsPerOwner) return
    kept.sort((a, b) => a.place - b.place)
    const victim = kept.find((other) => other.view.reported) ?? kept[0]
    if (!victim.view.reported) warn()
    records.delete(victim)
    tellChanged(owner)
  }

  function read(job) {
    let text = job.output ?? ''
    if (job.hooks.readOutput) [text, job.unread] = [isLive(job) ? job.hooks.readOutput() : job.unread, '']
    if (!isLive(job)) job.view.reported = true
    return { text, snapshot: snapshot(job) }
  }

  async function wait(id, timeoutMs, caller, signal) {
    const job = find(id, caller)
    const aborted = refusal('wait-aborted', 'wait aborted')
    if (!(timeoutMs > 0 && timeoutMs < Infinity)) throw refusal('invalid-argument', 'invalid wait timeout')
    if (!isLive(job)) return structuredClone(Object.assign(job.view, { reported: true }))
    if (signal.aborted) throw aborted
    return new Promise((resolve, reject) => {
      const leave = () => (job.waiters.delete(release), clock.clearTimeout(timer))
      const release = () => (leave(), resolve(snapshot(job)))
      const timer = clock.setTimeout(release, timeoutMs)
      job.waiters.add(release)
      signal.addEventListener('abort', () => (leave(), reject(aborted)))
    })
  }

  function freeSlot(owner) {
    if (--owner.slots === 0 && owner.disposal) queueMicrotask(owner.drop)
  }

  function tearDown(chosen) {
    const fresh = chosen.filter((owner) => !owner.disposal)
    for (const owner of fresh) {
      owner.disposal = new Promise((resolve) => {
        owner.drop = () => {
          if (jobsOf(owner).filter((job) => records.delete(job)).length > 0) tellChanged(owner)
          owner.gone = true
          resolve()
        }
      })
    }
    const idle = fresh.filter((owner) => owner.slots === 0)
    for (const owner of fresh) {
      for (const job of jobsOf(owner)) job.view.reported = true
      owner.abort?.abort()
      for (const job of jobsOf(owner)) force(job, {})
      if (idle.includes(owner)) queueMicrotask(owner.drop)
    }
    return Promise.all(chosen.map((owner) => owner.disposal))
  }

  return {
    ...registrar(root),
    start,
    wait,
    list: (caller) =>
      [...records]
        .filter((job) => reaches(caller, job))
        .map(snapshot)
        .sort((a, b) => ids.indexOf(a.id) - ids.indexOf(b.id)),
    get: (id, caller) => snapshot(find(id, caller)),
    read: (id, caller) => read(find(id, caller)),
    kill: (id, caller, reason) => stop(find(id, caller), { reason }),
    interrupt: (id, caller, reason) => stop(find(id, caller), { reason, interrupts: true }),
    acknowledge(id, caller) {
      const job = find(id, caller)
      if (!isLive(job)) job.view.reported = true
    },
    owners: () => owners.filter((owner) => owner.handle && !owner.gone).map((owner) => owner.handle),
    createOwner(id, { scope }) {
      if (closing) throw refusal('closed')
      const owner = { id, scope: scope?.state ?? root, slots: 0, abort: new AbortController() }
      owners.push(owner)
      return (owner.handle = { id, signal: owner.abort.signal, dispose: () => tearDown([owner]) })
    },
    createScope,
    dispose() {
      closing = true
      return tearDown(owners)
    },
  }
}
