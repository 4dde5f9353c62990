// Brings back what an earlier host stored. Nothing here runs any work again.
import { isTerminal, neverStartedOutcome, type JobId } from '../../machines/contract/job.js'
import type { OutputLog } from '../../machines/contract/output.js'
import type { JobHooks } from '../../machines/contract/producer.js'
import type { JobStore, StoredJob } from '../../machines/contract/store.js'
import { describe, parseOutcome, problemWithHooks } from '../../machines/validation.js'
import { callSafely } from '../call-safely.js'
import { JobError } from '../job-error.js'
import { FinalOutput, StreamedOutput } from '../output/job-output.js'
import { createOutputLog } from '../output/output-log.js'
import { catchUp, logFromStore } from '../output/stored-log.js'
import { attachWork, createJobActor, noWork, settle } from './job-actor.js'
import { holderOfUnowned } from './owner-actor.js'
import { JobRecord, type OwnerRecord } from '../state/records.js'
import { retain } from './retention.js'
import type { Runtime } from '../state/runtime.js'
import { offerSuccession } from './start.js'
import { stopOrAbandon } from './stop.js'

/** Ask only for an id that has no handle. Where there is one, it holds these jobs already. */
export function storedJobsOf({ journal }: Runtime, ownerId: string | undefined): StoredJob[] {
  try {
    return journal?.store.jobsOf(ownerId) ?? []
  } catch (cause) {
    throw new JobError('storage-failed', `the stored jobs could not be read: ${describe(cause)}`, { cause })
  }
}

export function restoreUnowned(runtime: Runtime): void {
  const stored = storedJobsOf(runtime, undefined)
  if (stored.length > 0) restore(runtime, holderOfUnowned(runtime), stored)
}

/** Gives an open owner the stored jobs of these owner ids that no live host holds, and says which they are. */
export function inherit(runtime: Runtime, owner: OwnerRecord, ownerIds: string[]): JobId[] {
  const stored = ownerIds.flatMap((id) => storedJobsOf(runtime, id)).filter(({ id }) => !runtime.jobs.has(id))
  restore(runtime, owner, stored)
  owner.notices?.remind()
  owner.refreshViews()
  return stored.map(({ id }) => id)
}

/** From now on, a later host finds all of this owner's jobs under that owner id. */
export function storeAs(owner: OwnerRecord, ownerId: string): void {
  owner.storedId = ownerId
  for (const job of owner.jobs) job.save()
}

export function restore(runtime: Runtime, owner: OwnerRecord, storedJobs: StoredJob[]): void {
  const finished: JobRecord[] = []
  // Listeners run only once every record is back.
  const beginnings: (() => void)[] = []
  for (const stored of storedJobs) {
    const journal = runtime.journal!
    if (stored.transient) {
      journal.remove(stored.id)
      continue
    }
    const job = new JobRecord(stored, owner)
    job.startOrder = runtime.sequence++
    job.reported = stored.reported
    job.stored = { journal }
    if (stored.invocation) job.invocation = stored.invocation
    if (isTerminal(stored.status)) finished.push(restoreFinished(runtime, job, stored))
    else beginnings.push(restoreLive(runtime, job, stored))
  }
  for (const job of finished.sort((a, b) => a.state.finishedAt! - b.state.finishedAt!)) {
    job.finishOrder = runtime.sequence++
    if (!job.reported) owner.unreported.add(job)
    retain(runtime, job)
  }
  for (const begin of beginnings) begin()
  if (storedJobs.length > 0) for (const listener of runtime.onRestore) listener()
}

function restoreFinished(runtime: Runtime, job: JobRecord, stored: StoredJob): JobRecord {
  const { status, detail, finishedAt = 0, cursor, output } = stored
  job.finalState = { status, detail, finishedAt }
  job.result = {
    json: stored.data,
    output: output === undefined ? undefined : new FinalOutput(output),
  }
  if (cursor !== undefined) job.stream = new StreamedOutput(storedLog(runtime, stored), cursor)
  runtime.jobs.set(job.id, job)
  job.owner.jobs.add(job)
  return job
}

function restoreLive(runtime: Runtime, job: JobRecord, stored: StoredJob): () => void {
  const { journal } = job.stored!
  const { stopTimeoutMs = runtime.settings.stopTimeoutMs } = stored
  const found = reattach(journal.store, stored)
  const lost = typeof found === 'string'
  const hooks = lost ? noWork() : found
  const { chart } = createJobActor(runtime, job, job.owner, { stopTimeoutMs })
  job.owner.count({ type: 'job.inherited' })
  attachWork(
    runtime,
    job,
    hooks,
    lost ? storedLog(runtime, stored) : resumedLog(runtime, stored, hooks),
    stored.cursor,
  )
  if (job.output) journal.keepOutput(job.id, job.output.log)
  if (hooks.persistence) job.stored = { journal, ticket: hooks.persistence.ticket, stopTimeoutMs }
  chart.transition()
  // Only work that goes on is announced as started.
  if (lost || stored.status === 'stopping') chart.discardEffects()
  return () => {
    if (stored.neverStarted) return settle(runtime, job, parseOutcome(neverStartedOutcome))
    if (lost) return settle(runtime, job, { status: 'failed', detail: found })
    // The request to stop may have died with the host that made it.
    if (stored.status === 'stopping') return stopOrAbandon(runtime, job, 'interrupt')
    chart.runEffects()
    offerSuccession(runtime, job)
  }
}

/** The hooks of the work, or why there are none. */
function reattach(store: JobStore, { id, ticket }: StoredJob): JobHooks | string {
  if (ticket === undefined) return 'lost in a restart'
  let problem: string | undefined
  try {
    const hooks = store.reattach(id, ticket)
    problem = problemWithHooks(hooks)
    if (problem === undefined) return hooks
  } catch (error) {
    problem = describe(error)
  }
  return `lost in a restart: ${problem}; work may be orphaned`
}

/** The log of re-attached work, which goes on from the output that was kept. */
function resumedLog(runtime: Runtime, stored: StoredJob, hooks: JobHooks): OutputLog | undefined {
  const earlier = storedLog(runtime, stored)
  if (!earlier) return hooks.log
  const log = hooks.log ?? createOutputLog()
  callSafely(runtime.settings.warn, `job ${stored.id}: reading its stored output`, () =>
    catchUp(log, earlier),
  )
  return log
}

function storedLog({ journal, settings }: Runtime, stored: StoredJob): OutputLog | undefined {
  const { id, cursor, outputBytes } = stored
  if (cursor === undefined) return undefined
  let log: OutputLog | undefined
  callSafely(settings.warn, `job ${id}: reading its stored output`, () => {
    log = logFromStore(journal!.store.outputOf(id), outputBytes)
  })
  return log
}
