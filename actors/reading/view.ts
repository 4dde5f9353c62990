import type { JobSnapshot } from '../../machines/contract/job.js'
import type { Owner } from '../../machines/contract/owner.js'
import type { JobsView } from '../../machines/contract/registry.js'
import { rules } from '../../machines/validation.js'
import { callSafely } from '../call-safely.js'
import { checked } from '../job-error.js'
import type { JobRecord } from '../state/records.js'
import type { Runtime } from '../state/runtime.js'

const latestSnapshots = new WeakMap<JobRecord, JobSnapshot>()

/**
 * Carries out `jobs.view()`. It reads the records each time, so it is up to date whether or not anybody has
 * subscribed.
 */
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
    let lastNotified = getSnapshot()
    let isDue = false
    const notify = (): void => {
      isDue = false
      if (!runtime.views.has(notifySoon) || lastNotified === getSnapshot()) return
      callSafely(runtime.settings.warn, "a view's listener", () => listener((lastNotified = list)))
    }
    // Changes that are not announced happen in the middle of the registry's own work, where no listener may run.
    const notifySoon = (): void => {
      if (!isDue) void Promise.resolve().then(notify)
      isDue = true
    }
    runtime.views.add(notifySoon)
    const unlisten = runtime.rootScope.register('listeners', ({ owner }) =>
      owner.id === undefined || owner.id === caller?.id ? notify() : undefined,
    )
    const unsubscribe = (): void => {
      runtime.views.delete(notifySoon)
      unlisten()
    }
    return Object.assign(unsubscribe, { unsubscribe })
  }
  return { getSnapshot, subscribe }
}

/** Gives the same object until the job changes. A listed job's other fields change only with one of these. */
function stableSnapshot(job: JobRecord): JobSnapshot {
  const known = latestSnapshots.get(job)
  const { status, finishedAt } = job.state
  if (
    known?.status === status &&
    known.finishedAt === finishedAt &&
    known.reported === job.reported &&
    known.terminal?.columns === job.terminal?.columns &&
    known.terminal?.rows === job.terminal?.rows &&
    known.parentId === job.owner.parentJob?.id
  )
    return known
  const snapshot = Object.freeze(job.snapshot())
  latestSnapshots.set(job, snapshot)
  return snapshot
}
