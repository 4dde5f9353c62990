// How a job's changes reach those who wait for it or listen to its owner.
import type { JobChange, JobDoneListener, JobsChangedListener, Undo } from '../../machines/contract/owner.js'
import { rules } from '../../machines/validation.js'
import { callSafely } from '../call-safely.js'
import { checked } from '../job-error.js'
import type { Change, JobRecord, JobState } from './records.js'
import type { Runtime } from './runtime.js'
import type { Scope, Stage } from './scope.js'

/**
 * Tells the listeners of a change. One that comes while they are hearing of another waits its turn, so all of them hear
 * the same order. A job that is in no list is not announced.
 */
export function announce(runtime: Runtime, type: JobChange['type'], jobs: JobRecord[]): void {
  runtime.announcements.add(...deliveries('listeners', type, jobs))
}

/**
 * The owner's listeners come after all others, since they may open a model's turn: its notices are among them.
 * `afterwards` comes last.
 */
export function announceEnding(runtime: Runtime, job: JobRecord, afterwards: () => void): void {
  const listeners = deliveries('listeners', 'ended', [job])
  runtime.announcements.add(...listeners, ...deliveries('ownerListeners', 'ended', [job]), afterwards)
}

/** A task for each listener that is registered now. A task does nothing if its listener is removed before it runs. */
function deliveries(stage: Stage, type: JobChange['type'], jobs: JobRecord[]): (() => unknown)[] {
  const listed = jobs.filter((job) => job.isListed)
  if (listed.length === 0) return []
  const change = { type, owner: listed[0]!.owner, jobs: listed }
  return change.owner.scope.serving(stage).map((registration) => () => registration.value?.(change))
}

/** Calls back when a live job ends, is promoted or is detached. That is before any listener hears of it. */
export function addWaiter(job: JobRecord, callback: () => void): Undo {
  const { live } = job
  if (live) (live.waits ??= new Set()).add(callback)
  return () => void live?.waits?.delete(callback)
}

/** Resolves once the job has ended or is detached. */
export function whenEndedOrDetached(job: JobRecord): Promise<void> {
  return new Promise((resolve) => {
    if (job.live) addWaiter(job, () => job.live ?? resolve())
    else resolve()
  })
}

/**
 * By the time that a listener hears of one of these changes, the job may have another status. The listener is shown
 * this one.
 */
const stateAfter: Partial<Record<JobChange['type'], JobState>> = {
  started: { status: 'running' },
  stopping: { status: 'stopping' },
}

/** The methods that register listeners and controllers for the owners under a scope. */
export function listenerMethods(runtime: Runtime, scope: Scope<Change>) {
  const { warn } = runtime.settings
  const listen = (stage: Stage, name: string, listener: unknown, hear: (change: Change) => unknown) => {
    checked('listener', listener, rules.function)
    return scope.register(stage, (change) => callSafely(warn, name, () => hear(change)))
  }
  return {
    onChange: (listener: (change: JobChange) => unknown) =>
      listen('listeners', 'an onChange listener', listener, ({ type, owner, jobs }) => {
        for (const job of jobs) {
          const change = { type, snapshot: job.snapshot(stateAfter[type]), owner: owner.handle }
          callSafely(warn, 'an onChange listener', () => listener(change))
        }
      }),
    onJobsChanged: (listener: JobsChangedListener) =>
      listen('listeners', 'an onJobsChanged listener', listener, ({ type, owner }) =>
        type === 'detached' ? undefined : listener(owner.handle),
      ),
    onJobDone: (listener: JobDoneListener) =>
      listen('ownerListeners', 'an onJobDone listener', listener, ({ owner, jobs }) =>
        runtime.isOpen ? listener(jobs[0]!.snapshot(), owner.handle) : undefined,
      ),
    attachController: (name: string) =>
      scope.register('controllers', checked('controller name', name, rules.string)),
  }
}
