// The contract as plain lists and flags, with the registry's method names. It runs none of the product's code.
import type { JobSnapshot } from 'xstate-jobs'
import { invokeJob, invokeOwner } from './embedding.js'
import { stop, tearDown } from './endings.js'
import { runInForeground, type CallOptions } from './foreground.js'
import { openNotices, type NoticeOptions } from './notices.js'
import { find, isFinal, isListed, ownerOf, reaches, read, snapshot, textOf, wait } from './records.js'
import { register, scopeUnder } from './scopes.js'
import { openOwner, start, storedJobsOf } from './starting.js'
import type { Declaration, Handle, Host, Scope } from './types.js'

interface Options extends Pick<Host, 'clock' | 'limits' | 'reattach'> {
  hasStore: boolean
  earlier: { jobs: { host: Host } } | undefined
  onWarning: Host['warn']
}

export const model = {
  invokeJob,
  invokeOwner,
  createLog: () => ({ write() {} }),
  /** An earlier host's jobs change no more, so its records stand for what it stored. */
  open({ hasStore, earlier, onWarning, ...options }: Options) {
    const last = hasStore ? earlier?.jobs.host : undefined
    const jobs = createModel({
      ...options,
      warn: onWarning,
      root: scopeUnder(),
      records: new Set(),
      owners: [],
      sequence: 0,
      announcements: [],
      numbers: last?.numbers ?? {},
      stored: hasStore ? new Set(last?.stored) : undefined,
    })
    return { jobs, storedIds: () => [...(jobs.host.stored ?? [])].map(({ view }) => view.id) }
  },
}

function createModel(host: Host) {
  if (storedJobsOf(host, undefined).length > 0) openOwner(host, undefined, host.root)
  const job = (id: string, caller?: Handle) => find(host, id, caller)

  const registrar = (scope: Scope) => ({
    attachController: () => register(scope, 'controller'),
    onJobsChanged: (listener: (owner?: Handle) => unknown) =>
      register(scope, 'changed', (type, { owner }) =>
        type === 'detached' ? undefined : listener(owner.handle),
      ),
    onJobDone: (listener: (ended: JobSnapshot, owner?: Handle) => unknown) =>
      register(scope, 'done', (_, ended) =>
        host.closing ? undefined : listener(snapshot(ended), ended.owner.handle),
      ),
  })

  return {
    host,
    ...registrar(host.root),
    start: (declaration: Declaration) => start(host, declaration).view.id,
    runInForeground: (declaration: Declaration, options: CallOptions) =>
      runInForeground(host, declaration, options),
    list: (caller?: Handle) =>
      [...host.records]
        .filter((each) => isListed(each) && reaches(host, caller, each))
        .sort((a, b) => a.place! - b.place!)
        .map(snapshot),
    get: (id: string, caller: Handle | undefined) => snapshot(job(id, caller)),
    read: (id: string, caller: Handle | undefined) => read(job(id, caller)),
    peek: (id: string, caller: Handle | undefined) => ({
      text: textOf(job(id, caller)),
      snapshot: snapshot(job(id, caller)),
    }),
    wait: async (id: string, timeoutMs: number, caller: Handle | undefined, signal: AbortSignal) =>
      wait(host, job(id, caller), timeoutMs, signal),
    kill: (id: string, caller: Handle | undefined, reason?: string) =>
      stop(host, job(id, caller), { reason }),
    interrupt: (id: string, caller: Handle | undefined, reason?: string) =>
      stop(host, job(id, caller), { reason, interrupts: true }),
    acknowledge: (id: string, caller: Handle | undefined) =>
      void (job(id, caller).view.reported ||= isFinal(job(id, caller))),
    openNotices: (owner: Handle, options: NoticeOptions) => openNotices(host, ownerOf(host, owner)!, options),
    owners: () => host.owners.filter((owner) => owner.handle && !owner.gone).map((owner) => owner.handle),
    createOwner: (id: string, { scope }: { scope?: { state: Scope } }) =>
      openOwner(host, id, scope?.state ?? host.root).handle,
    createScope(parent?: { state: Scope }) {
      const state = scopeUnder(parent?.state ?? host.root)
      return { ...registrar(state), state, dispose: () => void (state.disposed = true) }
    },
    dispose() {
      const outermost = host.closing ? [] : host.owners.filter(({ parent }) => !parent)
      host.closing = true
      tearDown(host, outermost, host.stored ? 'shutdown' : 'disposal')
      return Promise.all(host.owners.map((owner) => owner.disposal))
    },
  }
}
