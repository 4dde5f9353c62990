// The contract as plain lists and flags, with the registry's method names. Nothing here imports the product.
import { invokeJob, invokeOwner } from './embedding.js'
import { stop, tearDown } from './endings.js'
import { runInForeground } from './foreground.js'
import { openNotices } from './notices.js'
import { find, isFinal, isListed, ownerOf, reaches, read, snapshot, textOf, wait } from './records.js'
import { register, scopeUnder } from './scopes.js'
import { openOwner, start, storedJobsOf } from './starting.js'

export const model = {
  invokeJob,
  invokeOwner,
  createLog: () => ({ write() {} }),
  /** An earlier host's jobs change no more, so its records stand for what it stored. */
  open({ hasStore, earlier, ...options }) {
    const { stored = [], numbers = {} } = (hasStore && earlier?.jobs.host) || {}
    const jobs = createModel({ ...options, numbers, stored: hasStore ? new Set(stored) : undefined })
    return { jobs, storedIds: () => [...(jobs.host.stored ?? [])].map(({ view }) => view.id) }
  },
}

function createModel({ onWarning, ...given }) {
  const host = { ...given, warn: onWarning, root: scopeUnder(), records: new Set(), owners: [], sequence: 0 }
  if (storedJobsOf(host, undefined).length > 0) openOwner(host, undefined, host.root)
  const job = (id, caller) => find(host, id, caller)

  const registrar = (scope) => ({
    attachController: (name) => register(scope, 'controller', name),
    onJobsChanged: (listener) =>
      register(scope, 'changed', (type, { owner }) =>
        type === 'detached' ? undefined : listener(owner.handle),
      ),
    onJobDone: (listener) =>
      register(scope, 'done', (_, ended) =>
        host.closing ? undefined : listener(snapshot(ended), ended.owner.handle),
      ),
  })

  return {
    host,
    ...registrar(host.root),
    start: (declaration) => start(host, declaration).view.id,
    runInForeground: (declaration, options) => runInForeground(host, declaration, options),
    list: (caller) =>
      [...host.records]
        .filter((each) => isListed(each) && reaches(host, caller, each))
        .sort((a, b) => a.place - b.place)
        .map(snapshot),
    get: (id, caller) => snapshot(job(id, caller)),
    read: (id, caller) => read(job(id, caller)),
    peek: (id, caller) => ({ text: textOf(job(id, caller)), snapshot: snapshot(job(id, caller)) }),
    wait: async (id, timeoutMs, caller, signal) => wait(host, job(id, caller), timeoutMs, signal),
    kill: (id, caller, reason) => stop(host, job(id, caller), { reason }),
    interrupt: (id, caller, reason) => stop(host, job(id, caller), { reason, interrupts: true }),
    acknowledge: (id, caller) => void (job(id, caller).view.reported ||= isFinal(job(id, caller))),
    openNotices: (owner, options) => openNotices(host, ownerOf(host, owner), options),
    owners: () => host.owners.filter((owner) => owner.handle && !owner.gone).map((owner) => owner.handle),
    createOwner: (id, { scope }) => openOwner(host, id, scope?.state ?? host.root).handle,
    createScope(parent) {
      const state = scopeUnder(parent?.state ?? host.root)
      return { ...registrar(state), state, dispose: () => void (state.disposed = true) }
    },
    dispose() {
      host.closing = true
      const outermost = host.owners.filter(({ parent }) => !parent)
      tearDown(host, outermost, host.stored ? 'shutdown' : 'disposal')
      return Promise.all(host.owners.map((owner) => owner.disposal))
    },
  }
}
