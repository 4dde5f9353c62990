import { createActor } from 'xstate'
import type { JobId } from '../../machines/contract/job.js'
import type { JobHooks, JobStart } from '../../machines/contract/producer.js'
import type { StoredJob } from '../../machines/contract/store.js'
import { jobMachine } from '../../machines/job-machine.js'
import { describe, problemWithHooks } from '../../machines/validation.js'
import { contain, ignore, type Warn } from '../contain.js'
import { StreamedOutput } from '../output/job-output.js'
import { WriteTimes } from '../output/write-times.js'
import { now, startDeadline } from '../timer.js'
import { admit } from './admission.js'
import { announce } from './announce.js'
import { JobRecord, type JobFacts } from './job-record.js'
import { settleWhenDone, stopOrAbandon } from './lifecycle.js'
import type { OwnerRecord } from './owners.js'
import type { Runtime } from './runtime.js'
import { cancelForTeardown } from './teardown.js'

export function start(runtime: Runtime, given: JobStart | undefined): JobId {
  const declaration = given ?? ({} as JobStart)
  const { settings, clock, journal } = runtime
  const owner = admit(runtime, declaration)
  const { kind, label, outputLimitBytes, timeoutMs, elapsedMs = 0, stopTimeoutMs } = declaration
  const startedAt = now(clock) - elapsedMs
  const stored = journal?.begin(
    { kind, label, startedAt, ...(owner.id !== undefined && { ownerSession: owner.id }) },
    runtime.lastNumber(kind),
  )

  // Taken first, so that a `run` that starts jobs itself cannot pass the limit.
  owner.slotsUsed++
  let returned: unknown
  try {
    returned = stored ? declaration.run({ folder: stored.folder }) : declaration.run()
  } catch (error) {
    owner.freeSlot()
    if (stored) journal?.remove(stored.id)
    throw error
  }

  // The work has begun, so nothing from here on may throw.
  const id = stored?.id ?? nextId(runtime, kind)
  // Numbered before the hooks are checked, since a malformed producer's `cancel` may start a job.
  const facts = { id, kind, label, outputLimitBytes, startedAt, stopTimeoutMs }
  const job = enrol(runtime, owner, facts, runtime.sequence++, soundHooks(returned, id, settings.warn))
  const live = job.live!
  if (timeoutMs !== undefined) live.clearTimer = startTimeout(runtime, job, timeoutMs, elapsedMs)

  const tooLate = owner.phase !== 'active'
  if (tooLate && !owner.suspended) job.markReported()
  if (journal) saveStarted(runtime, job)
  live.actor.start()
  announce(runtime, job)
  if (tooLate) cancelForTeardown(runtime, job)
  else if (declaration.persist && !job.handover) {
    stopOrAbandon(runtime, job, 'interrupt', 'it could not be made to outlive the host')
  }
  return id
}

/** Gives running work its record, and an actor that the caller starts. */
export function enrol(
  runtime: Runtime,
  owner: OwnerRecord,
  facts: JobFacts & Pick<StoredJob, 'cursor' | 'stopTimeoutMs'>,
  startOrder: number,
  hooks: JobHooks,
  log = hooks.log,
): JobRecord {
  const { id, cursor, stopTimeoutMs = runtime.settings.stopTimeoutMs } = facts
  const job = new JobRecord(facts, owner, startOrder, {
    actor: createActor(jobMachine, { id, parent: runtime.actor }),
    hooks,
    stopTimeoutMs,
    clearTimer: undefined,
    waiters: undefined,
    cancelling: false,
  })
  if (log || hooks.readOutput) job.output = new StreamedOutput(id, log, hooks, runtime.settings.warn, cursor)
  if (log && !hooks.readOutput) {
    const times = (job.writeTimes = new WriteTimes(log.size))
    log.watch(() => times.note(log.size, now(runtime.clock)))
  }
  runtime.jobs.set(id, job)
  owner.jobs.add(job)
  runtime.journal?.keepOutput(job)
  settleWhenDone(runtime, job, hooks.done)
  return job
}

function nextId(runtime: Runtime, kind: string): JobId {
  const number = runtime.lastNumber(kind) + 1
  runtime.lastIds.set(kind, number)
  return `${kind}-${number}`
}

/** Work may outlive the host only once the next host could find it. */
function saveStarted({ journal, settings }: Runtime, job: JobRecord): void {
  const live = job.live!
  let committed = false
  job.prepareHandover(live)
  if (journal!.save(job)) {
    contain(settings.warn, `job ${job.id}: commit`, () => {
      const result = live.hooks.persistence?.commit()
      committed = true
      return result
    })
  }
  if (!committed) job.handover = undefined
}

function startTimeout(runtime: Runtime, job: JobRecord, timeoutMs: number, elapsedMs: number): () => void {
  const reason = `timed out after ${timeoutMs} ms`
  const leftMs = Math.max(0, timeoutMs - elapsedMs)
  return startDeadline(runtime.clock, leftMs, () => stopOrAbandon(runtime, job, 'interrupt', reason))
}

/** The producer's hooks or, if they are malformed, hooks that fail the job after one try at stopping its work. */
function soundHooks(returned: unknown, id: JobId, warn: Warn): JobHooks {
  let problem: string | undefined
  try {
    problem = problemWithHooks(returned)
  } catch (error) {
    problem = `reading them threw: ${describe(error)}`
  }
  if (problem === undefined) return returned as JobHooks

  const detail = `malformed hooks (${problem}); work may be orphaned`
  const partial = returned as Partial<JobHooks> | undefined
  warn(`job ${id}: ${detail}`)
  for (const salvage of [() => partial, () => partial?.done, () => partial?.cancel?.('malformed hooks')]) {
    contain(ignore, 'malformed hooks', salvage)
  }
  return { cancel: ignore, done: Promise.resolve({ status: 'failed', detail }) }
}
