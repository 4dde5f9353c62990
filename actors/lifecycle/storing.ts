// How a job gets its lasting id and its place in the store.
import type { JobId, JobKind } from '../../machines/contract/job.js'
import type { StoredRun } from '../../machines/contract/producer.js'
import { describe } from '../../machines/validation.js'
import { callSafely } from '../call-safely.js'
import type { JobRecord } from '../state/records.js'
import type { Runtime } from '../state/runtime.js'

/** Writes the record under a new id, before anyone can learn that id. It throws if the store fails. */
export function addToStore(
  runtime: Runtime,
  job: JobRecord,
  kind: string = job.kind,
  startsAtCommit = false,
): StoredRun | undefined {
  const { journal } = runtime
  if (!journal) return undefined
  const { label, name, startedAt, owner, invocation } = job
  const mark = (owner.parentJob || kind !== job.kind) && ({ transient: true } as const)
  const record = {
    kind: kind as JobKind,
    label,
    ...(name !== undefined && { name }),
    startedAt,
    ...owner.storedAs,
    ...mark,
    ...(invocation && { invocation }),
    ...(startsAtCommit && { neverStarted: true as const }),
  }
  const { number, folder } = journal.begin(record, runtime.lastNumber(kind))
  rename(runtime, job, runtime.takeId(kind, number))
  job.stored = { journal, ...mark }
  return { folder }
}

/** For work that has begun, and so cannot be refused for a fault of the store. */
export function assignLastingId(runtime: Runtime, job: JobRecord, kind: string = job.kind): void {
  try {
    if (addToStore(runtime, job, kind)) return
  } catch (error) {
    runtime.settings.warn(`a job goes on without a stored record: ${describe((error as Error).cause)}`, error)
  }
  rename(runtime, job, runtime.takeId(kind))
}

function rename(runtime: Runtime, job: JobRecord, id: JobId): void {
  if (runtime.jobs.delete(job.id)) runtime.jobs.set(id, job)
  job.id = id
}

/** Stores the output and the ticket. Work may outlive the host only once the next host could find it. */
export function storeLiveJob({ settings }: Runtime, job: JobRecord): void {
  const { stored, live } = job
  if (!stored || stored.transient || !live) return
  if (job.output) stored.journal.keepOutput(job.id, job.output.log)
  const { persistence } = live.hooks
  const { stopTimeoutMs } = live.chart.state.context
  if (persistence) job.stored = { ...stored, ticket: persistence.ticket, stopTimeoutMs }
  let committed = false
  if (job.save() && persistence) {
    callSafely(settings.warn, `job ${job.id}: commit`, () => {
      const result = persistence.commit()
      committed = true
      return result
    })
  }
  if (!committed) job.stored = stored
}
