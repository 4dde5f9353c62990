// Brings back what an earlier host stored. Nothing here runs any work again.
import { isTerminal, type TerminalStatus } from '../../machines/contract/job.js'
import type { OutputLog } from '../../machines/contract/output.js'
import type { JobHooks } from '../../machines/contract/producer.js'
import type { JobStore, StoredJob } from '../../machines/contract/store.js'
import { describe, problemWithHooks } from '../../machines/validation.js'
import { contain, ignore } from '../contain.js'
import { JobError } from '../job-error.js'
import { FinalOutput, StreamedOutput } from '../output/job-output.js'
import { createOutputLog } from '../output/output-log.js'
import { catchUp, logOver } from '../output/stored-log.js'
import { announce, retain } from './announce.js'
import { JobRecord } from './job-record.js'
import { settle, stopOrAbandon } from './lifecycle.js'
import type { OwnerRecord } from './owners.js'
import type { Runtime } from './runtime.js'
import { enrol } from './start.js'

/** Ask only for an id that has no handle. Where there is one, it holds these jobs already. */
export function storedJobsOf({ journal }: Runtime, ownerId: string | undefined): StoredJob[] {
  try {
    return journal?.store.jobsOf(ownerId) ?? []
  } catch (cause) {
    throw new JobError('storage-failed', `the stored jobs could not be read: ${describe(cause)}`, { cause })
  }
}

export function restore(runtime: Runtime, owner: OwnerRecord, stored: StoredJob[]): void {
  const finished: [JobRecord, number][] = []
  // Listeners run only once every record is back.
  const announcements: (() => void)[] = []
  for (const job of stored) {
    const { status, finishedAt = 0 } = job
    if (isTerminal(status)) finished.push([restoreFinished(runtime, owner, job, status), finishedAt])
    else announcements.push(restoreLive(runtime, owner, job))
  }
  for (const [job] of finished.sort((a, b) => a[1] - b[1])) {
    job.finishOrder = runtime.sequence++
    retain(runtime, job)
  }
  for (const tell of announcements) tell()
}

function restoreFinished(runtime: Runtime, owner: OwnerRecord, stored: StoredJob, value: TerminalStatus) {
  const { id, detail, finishedAt = 0, cursor, output } = stored
  const job = new JobRecord(stored, owner, runtime.sequence++, { value, context: { detail, finishedAt } })
  job.reported = stored.reported
  job.json = JSON.stringify(stored.data)
  if (output !== undefined) job.output = new FinalOutput(output)
  if (cursor !== undefined)
    job.output = new StreamedOutput(id, storedLog(runtime, stored), {}, ignore, cursor)
  runtime.jobs.set(id, job)
  owner.jobs.add(job)
  return job
}

function restoreLive(runtime: Runtime, owner: OwnerRecord, stored: StoredJob): () => void {
  const found = reattach(runtime.journal!.store, stored)
  const lost = typeof found === 'string'
  const hooks: JobHooks = lost ? { cancel: ignore, done: new Promise<never>(ignore) } : found
  const log = lost ? storedLog(runtime, stored) : resumedLog(runtime, stored, hooks)
  owner.slotsUsed++
  const job = enrol(runtime, owner, stored, runtime.sequence++, hooks, log)
  job.reported = stored.reported
  job.prepareHandover(job.live!)
  job.live!.actor.start()
  if (lost) return () => settle(runtime, job, { status: 'failed', detail: found })
  // The request to stop may have died with the host that made it.
  if (stored.status === 'stopping')
    return () => job.live && stopOrAbandon(runtime, job, 'interrupt', undefined)
  return () => announce(runtime, job)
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
  contain(runtime.settings.warn, `job ${stored.id}: reading its stored output`, () => catchUp(log, earlier))
  return log
}

function storedLog({ journal, settings }: Runtime, stored: StoredJob): OutputLog | undefined {
  const { id, cursor, outputBytes } = stored
  if (cursor === undefined) return undefined
  let log: OutputLog | undefined
  contain(settings.warn, `job ${id}: reading its stored output`, () => {
    log = logOver(journal!.store.outputOf(id), outputBytes)
  })
  return log
}
