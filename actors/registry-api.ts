import { isTerminal, type JobSnapshot } from '../machines/contract/job.js'
import type { OwnerOptions } from '../machines/contract/options.js'
import type { JobScope, Owner } from '../machines/contract/owner.js'
import type { JobRegistry, JobStart } from '../machines/contract/registry.js'
import { rules } from '../machines/validation.js'
import { callSafely } from './call-safely.js'
import { checked, JobError } from './job-error.js'
import { runInForeground } from './lifecycle/foreground.js'
import { resize, sendInput } from './lifecycle/input.js'
import { openNotices } from './lifecycle/notices-actor.js'
import { openOwner, openShare } from './lifecycle/owner-actor.js'
import { restore, storedJobsOf } from './lifecycle/restore.js'
import { start, type ApiForJob } from './lifecycle/start.js'
import { stop } from './lifecycle/stop.js'
import { hold } from './reading/hold.js'
import { peek, peekBytes, read } from './reading/reads.js'
import { view } from './reading/view.js'
import { wait } from './reading/waits.js'
import { filter, follow, watch } from './reading/watching.js'
import { listenerMethods } from './state/announcements.js'
import type { Change, JobRecord } from './state/records.js'
import type { Runtime } from './state/runtime.js'
import { Scope } from './state/scope.js'
import { now } from './timer.js'

/** What the embedding actors and the hosts need beyond the public API. */
export interface Internals {
  readonly runtime: Runtime
  start(job: JobStart<unknown>, invocation: JobRecord['invocation']): JobRecord
  createOwner(id: string, options: OwnerOptions, madeBy: string): Owner
  /** The handle's own live jobs, with those in the foreground, which no list has. */
  liveJobsOf(owner: Owner): JobSnapshot[]
}

/** The key of a property, and not of a WeakMap, so that `{ ...jobs }` has the internals too. */
const internals = Symbol('internals')

export function internalsOf(jobs: JobRegistry): Internals {
  return (jobs as JobRegistry & { [internals]: Internals })[internals]
}

/** The synchronous API of a registry actor. */
export function createApi(runtime: Runtime): JobRegistry {
  const { rootScope, settings } = runtime
  const scopes = new WeakMap<JobScope, Scope<Change>>()
  const lookUp = runtime.lookUp.bind(runtime)
  const dispose = () => {
    runtime.chart.send({ type: 'close' })
    return runtime.closed
  }
  const recordOf = (owner: Owner) => foundOrThrow('owner', runtime.handles.get(owner))
  const scopeOf = (handle?: JobScope) =>
    handle === undefined ? rootScope : foundOrThrow('scope', scopes.get(handle))
  // This runs during announcements, where no caller could catch a throw. So a throw becomes a warning.
  const parentFrom = (find: () => JobScope | undefined) => {
    let parent = rootScope
    callSafely(settings.warn, "a scope's parent function", () => void (parent = scopeOf(find())))
    return parent
  }
  const listenersOf = (only?: Owner) =>
    listenerMethods(runtime, only === undefined ? rootScope : recordOf(only).scope)

  const createOwner = (id: string, options?: OwnerOptions, parent?: JobRecord, madeBy?: string): Owner => {
    if (!runtime.isOpen) {
      throw new JobError('closed', 'the job registry has been disposed of; create a new one for new owners')
    }
    if (parent && !parent.live?.chart.state.can({ type: 'owner.opened' })) {
      throw new JobError(
        'closed',
        `job ${parent.id || parent.kind} is ending, and can have no more jobs of its own`,
      )
    }
    checked('owner id', id, rules.name)
    const limit = checked('maxConcurrentJobs', options?.maxConcurrentJobs ?? settings.slotLimit, rules.limit)
    const scope = (!options?.scope && parent?.owner.scope.parent) || scopeOf(options?.scope)
    const stored = parent || runtime.handlesById.has(id) ? [] : storedJobsOf(runtime, id)
    const owner = openOwner(runtime, { id, scope, limit, parentJob: parent, madeBy })
    restore(runtime, owner, stored)
    return owner.handle!
  }

  const internalsFor = (parent?: () => JobRecord): { [internals]: Internals } => ({
    [internals]: {
      runtime,
      start: (declaration, invocation) => start(runtime, declaration, { apiFor: apiForJob, invocation }),
      createOwner: (id, options, madeBy) => createOwner(id, options, parent?.(), madeBy),
      liveJobsOf: (owner) =>
        [...recordOf(owner).root.jobs].flatMap((job) => (job.live ? job.snapshot() : [])),
    },
  })

  /** The API that a job's `run` is given as `self.jobs`. The owners that it creates end with that job. */
  const apiForJob: ApiForJob = (parent) => {
    const requireOwner = (declaration: JobStart<unknown>) => {
      if (declaration?.owner) return declaration
      throw new JobError('invalid-job', "invalid owner: a job's own job needs one from this createOwner()")
    }
    const disposeOwnJobs = async () => {
      await Promise.all(Array.from(parent().live?.childOwners ?? [], ({ handle }) => handle!.dispose()))
    }
    return {
      ...api,
      ...internalsFor(parent),
      start: (declaration) => api.start(requireOwner(declaration)),
      runInForeground: async (declaration, options) =>
        api.runInForeground(requireOwner(declaration), options),
      createOwner: (id, options) => createOwner(id, options, parent()),
      dispose: disposeOwnJobs,
      [Symbol.asyncDispose]: disposeOwnJobs,
    }
  }

  const api: JobRegistry = {
    ...internalsFor(),
    maxConcurrentJobsPerOwner: settings.slotLimit,
    now: () => now(runtime.clock),
    start: (declaration) => start(runtime, declaration, { apiFor: apiForJob }).id,
    runInForeground: (declaration, options) =>
      runInForeground(
        runtime,
        () => start(runtime, declaration, { apiFor: apiForJob, inForeground: true }),
        options,
      ),
    list: (caller) => runtime.jobsOf(caller).map((record) => record.snapshot()),
    view: (caller) => view(runtime, caller),
    get: (id, caller) => lookUp(id, caller).snapshot(),
    read: (id, caller, options) => read(lookUp(id, caller), options),
    wait: async (id, timeoutMs, caller, signal) =>
      wait(runtime, lookUp(id, caller), { timeoutMs, signal, marksReported: true }),
    kill: (id, caller, reason) => stop(runtime, lookUp(id, caller), 'kill', reason),
    interrupt: (id, caller, reason) => stop(runtime, lookUp(id, caller), 'interrupt', reason),
    acknowledge(id, caller) {
      const record = lookUp(id, caller)
      if (isTerminal(record.status)) record.markReported()
    },
    input: (id, text, caller, options) => sendInput(lookUp(id, caller), text, options?.close ?? false),
    takesInput: (id, caller) => lookUp(id, caller).live?.hooks.input !== undefined,
    resize: (id, size, caller) => resize(lookUp(id, caller), size),
    hasProcess(id, pid, caller) {
      const { live } = lookUp(id, caller)
      return live ? live.hooks.hasProcess?.(pid) : false
    },
    pidOf: (id, caller) => lookUp(id, caller).live?.hooks.pid?.(),
    reserveIds(ids) {
      for (const id of ids) {
        const [, kind, number] = /^(.+)-(\d{1,15})$/s.exec(id) ?? []
        if (kind) runtime.takeId(kind, Number(number))
      }
    },

    peek: (id, caller, options) => peek(lookUp(id, caller), options),
    peekBytes: (id, caller, options) => peekBytes(lookUp(id, caller), options),
    filter: async (id, pattern, caller, options) => filter(runtime, lookUp(id, caller), pattern, options),
    follow: (id, caller, options) => follow(runtime, lookUp(id, caller), options),
    watch: async (id, timeoutMs, caller, options) => watch(runtime, lookUp(id, caller), timeoutMs, options),

    onChange: (listener, only) => listenersOf(only).onChange(listener),
    onJobDone: (listener, only) => listenersOf(only).onJobDone(listener),
    onJobsChanged: (listener, only) => listenersOf(only).onJobsChanged(listener),
    attachController: (name, only) => listenersOf(only).attachController(name),
    openNotices: (owner, options = {}) => openNotices(runtime, recordOf(owner).root, options),

    createOwner: (id, options) => createOwner(id, options),
    shareOwner: (owner, reason = 'its share of the owner was disposed of') =>
      openShare(runtime, recordOf(owner), checked('reason', reason, rules.string)).handle!,
    owners: () => [...runtime.owners].flatMap((owner) => owner.handle ?? []),
    hold: (id) => hold(runtime, lookUp(id, runtime.jobs.get(id)?.owner.handle)),
    createScope(parent) {
      const scope =
        typeof parent === 'function'
          ? new Scope(() => parentFrom(parent), rootScope)
          : new Scope(scopeOf(parent))
      const handle: JobScope = { ...listenerMethods(runtime, scope), dispose: () => scope.dispose() }
      scopes.set(handle, scope)
      return handle
    },
    dispose,
    [Symbol.asyncDispose]: dispose,
  }
  return api
}

function foundOrThrow<Found>(what: 'owner' | 'scope', found: Found | undefined): Found {
  if (found) return found
  throw new JobError('invalid-argument', `invalid ${what}: expected one that this registry created`)
}
