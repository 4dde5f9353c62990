import type { JobSnapshot } from '../../machines/contract/job.js'
import type { Owner } from '../../machines/contract/owner.js'
import type { JobsView } from '../../machines/contract/registry.js'
import { rules } from '../../machines/validation.js'
import { callSafely } from '../call-safely.js'
import { checked } from '../job-error.js'
import type { JobRecord } from '../state/records.js'
import type { Runtime } from '../state/runtime.js'

const latest = new WeakMap<JobRecord, JobSnapshot>()

/** It reads the records each time, so it is true whether or not anybody has subscribed. */
export function view(runtime: Runtime, caller: Owner | undefined): JobsView {
  let list: readonly JobSnapshot[] = []
  const getSnapshot = () => {
    const next = runtime.jobsOf(caller).map(stableSnapshot)
    const isSame = next.length === list.length && next.every((job, index) => job === list[index])
    return isSame ? list : (list = Object.freeze(next))
  }

  const subscribe: JobsView['subscribe'] = (given) => {
    const listener = typeof given === 'object' && given ? (jobs: typeof list) => given.next?.(jobs) : given
    checked('listener', listener, rules.function)
    let told = getSnapshot()
    let isDue = false
    const tell = (): void => {
      isDue = false
      if (!runtime.views.has(tellSoon) || told === getSnapshot()) return
      callSafely(runtime.settings.warn, "a view's listener", () => listener((told = list)))
    }
    // These changes come in the middle of other work, where no listener may run.
    const tellSoon = (): void => {
      if (!isDue) void Promise.resolve().then(tell)
      isDue = true
    }
    runtime.views.add(tellSoon)
    const unlisten = runtime.rootScope.register('listeners', ({ owner }) =>
      owner.id === undefined || owner.id === caller?.id ? tell() : undefined,
    )
    const unsubscribe = (): void => {
      runtime.views.delete(tellSoon)
      unlisten()
    }
    return Object.assign(unsubscribe, { unsubscribe })
  }
  return { getSnapshot, subscribe }
}

/** A listed job's other fields change only with these four. */
function stableSnapshot(job: JobRecord): JobSnapshot {
  const known = latest.get(job)
  const { status, finishedAt } = job.state
  if (
    known?.status === status &&
    known.finishedAt === finishedAt &&
    known.reported === job.reported &&
    known.parentId === job.owner.parentJob?.id
  )
    return known
  const snapshot = Object.freeze(job.snapshot())
  latest.set(job, snapshot)
  return snapshot
}
