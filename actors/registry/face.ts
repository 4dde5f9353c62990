import { isTerminal } from '../../machines/contract/job.js'
import type { JobScope, Owner } from '../../machines/contract/owner.js'
import type { JobRegistry } from '../../machines/contract/registry.js'
import { rules } from '../../machines/validation.js'
import { contain } from '../contain.js'
import { checked, JobError } from '../job-error.js'
import { now } from '../timer.js'
import { stop } from './lifecycle.js'
import { openNotices } from './notices.js'
import { input, peek, peekBytes, read } from './reads.js'
import { restore, storedJobsOf } from './restore.js'
import type { Runtime } from './runtime.js'
import { Scope } from './scope.js'
import { start } from './start.js'
import { disposeOwner, disposeRegistry } from './teardown.js'
import { wait } from './waits.js'
import { filter, follow, watch } from './watching.js'

/** The synchronous API of a registry actor. */
export function faceOf(runtime: Runtime): JobRegistry {
  const { owners, rootScope } = runtime
  const scopes = new WeakMap<JobScope, Scope>()
  const job = runtime.lookUp.bind(runtime)
  const dispose = () => disposeRegistry(runtime)
  const scopeOf = (handle?: JobScope) =>
    handle === undefined ? rootScope : ours('scope', scopes.get(handle))
  // This runs in the middle of announcements, where a throw has nobody to go to.
  const parentFrom = (find: () => JobScope | undefined) => {
    let parent = rootScope
    contain(runtime.settings.warn, "a scope's parent function", () => void (parent = scopeOf(find())))
    return parent
  }
  const serving = (only?: Owner) =>
    only === undefined ? rootScope : ours('owner', owners.recordOf(only)).scope

  return {
    maxConcurrentJobsPerOwner: runtime.settings.slotLimit,
    now: () => now(runtime.clock),
    start: (declaration) => start(runtime, declaration),
    list: (caller) => owners.jobsOf(caller).map((record) => record.snapshot()),
    get: (id, caller) => job(id, caller).snapshot(),
    read: (id, caller, options) => read(job(id, caller), options),
    wait: async (id, timeoutMs, caller, signal) =>
      wait(runtime, job(id, caller), { timeoutMs, signal, reports: true }),
    kill: (id, caller, reason) => stop(runtime, job(id, caller), 'kill', checkedReason(reason)),
    interrupt: (id, caller, reason) => stop(runtime, job(id, caller), 'interrupt', checkedReason(reason)),
    acknowledge(id, caller) {
      const record = job(id, caller)
      if (isTerminal(record.status)) record.markReported()
    },
    input: (id, text, caller, options) => input(job(id, caller), text, options?.close ?? false),
    hasProcess(id, pid, caller) {
      const { live } = job(id, caller)
      return live ? live.hooks.hasProcess?.(pid) : false
    },
    reserveIds(ids) {
      for (const id of ids) {
        const [, kind, number] = /^(.+)-(\d{1,15})$/s.exec(id) ?? []
        if (kind) runtime.lastIds.set(kind, Math.max(runtime.lastNumber(kind), Number(number)))
      }
    },

    peek: (id, caller, options) => peek(job(id, caller), options),
    peekBytes: (id, caller, options) => peekBytes(job(id, caller), options),
    filter: async (id, pattern, caller, options) => filter(job(id, caller), pattern, options),
    follow: (id, caller, options) => follow(runtime, job(id, caller), options),
    watch: async (id, timeoutMs, caller, options) => watch(runtime, job(id, caller), timeoutMs, options),

    onJobDone: (listener, only) => serving(only).register('job-done', listener),
    onJobsChanged: (listener, only) => serving(only).register('jobs-changed', listener),
    attachController: (name, only) => serving(only).register('controller', name),

    openNotices: (owner, options = {}) =>
      openNotices(runtime, ours('owner', owners.recordOf(owner)), options),

    createOwner(id, options) {
      if (runtime.disposal) {
        throw new JobError('closed', 'the job registry has been disposed of; create a new one for new owners')
      }
      checked('owner id', id, rules.name)
      const stored = owners.has(id) ? [] : storedJobsOf(runtime, id)
      const handle = owners.add(id, scopeOf(options?.scope), (owner) => disposeOwner(runtime, owner))
      restore(runtime, owners.recordOf(handle)!, stored)
      return handle
    },
    owners: () => [...owners.all].flatMap((owner) => owner.handle ?? []),
    createScope(parent) {
      const scope =
        typeof parent === 'function'
          ? new Scope(() => parentFrom(parent), rootScope)
          : new Scope(scopeOf(parent))
      const handle: JobScope = {
        onJobDone: (listener) => scope.register('job-done', listener),
        onJobsChanged: (listener) => scope.register('jobs-changed', listener),
        attachController: (name) => scope.register('controller', name),
        dispose: () => scope.dispose(),
      }
      scopes.set(handle, scope)
      return handle
    },
    dispose,
    [Symbol.asyncDispose]: dispose,
  }
}

function ours<Found>(what: 'owner' | 'scope', found: Found | undefined): Found {
  if (found) return found
  throw new JobError('invalid-argument', `invalid ${what}: expected one that this registry created`)
}

function checkedReason(reason: string | undefined): string | undefined {
  return reason === undefined ? reason : checked('reason', reason, rules.string)
}
