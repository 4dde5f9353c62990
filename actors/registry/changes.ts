// Each owner has one stream of changes. Waits, listeners, notices and the embedding actors all read it.
import type { JobChange, JobDoneListener, JobsChangedListener, Undo } from '../../machines/contract/owner.js'
import { rules } from '../../machines/validation.js'
import { contain } from '../contain.js'
import { checked } from '../job-error.js'
import type { Change, JobRecord } from './records.js'
import type { Runtime } from './runtime.js'
import type { Scope, Stage } from './scope.js'

/** Gives a change to the readers at one stage. Of a job that is in no list, only waits hear. */
export function publish(stage: Stage, type: Change['type'], jobs: JobRecord[]): void {
  const { owner } = jobs[0]!
  const told = stage === 'waits' ? jobs : jobs.filter((job) => job.startOrder !== undefined)
  if (told.length === 0) return
  const change = { type, owner, jobs: told }
  for (const { value: read } of stage === 'waits' ? owner.scope.own(stage) : owner.scope.serving(stage))
    read?.(change)
}

/** Calls back when a live job settles, is promoted or is let go of. */
export function onRelease(job: JobRecord, release: () => void): Undo {
  return job.owner.scope.register('waits', ({ jobs }) => jobs[0] === job && release())
}

/** The public views of the stream, for the owners under a scope. */
export function listenersAt(runtime: Runtime, scope: Scope<Change>) {
  const listen = (stage: Stage, name: string, listener: unknown, read: (change: Change) => unknown) => {
    checked('listener', listener, rules.function)
    return scope.register(stage, (change) => contain(runtime.settings.warn, name, () => read(change)))
  }
  return {
    onChange: (listener: (change: JobChange) => unknown) =>
      listen('listeners', 'an onChange listener', listener, ({ type, owner, jobs }) => {
        for (const job of jobs) {
          const change = { type, snapshot: job.snapshot(), owner: owner.handle }
          contain(runtime.settings.warn, 'an onChange listener', () => listener(change))
        }
      }),
    onJobsChanged: (listener: JobsChangedListener) =>
      listen('listeners', 'an onJobsChanged listener', listener, ({ type, owner }) =>
        type === 'detached' ? undefined : listener(owner.handle),
      ),
    onJobDone: (listener: JobDoneListener) =>
      listen('tellers', 'an onJobDone listener', listener, ({ owner, jobs }) =>
        runtime.isOpen ? listener(jobs[0]!.snapshot(), owner.handle) : undefined,
      ),
    attachController: (name: string) =>
      scope.register('controllers', checked('controller name', name, rules.string)),
  }
}
