// From a declaration to a running job.
import type { JobId } from '../../machines/contract/job.js'
import type { JobHooks, Successor } from '../../machines/contract/producer.js'
import type { JobRegistry, JobStart, RunningJob } from '../../machines/contract/registry.js'
import type { StoredInvocation } from '../../machines/contract/store.js'
import { describe, problemWithDeclaration, problemWithHooks } from '../../machines/validation.js'
import { callSafely, ignore, type Warn } from '../call-safely.js'
import { JobError } from '../job-error.js'
import { JobRecord, type OwnerRecord } from '../state/records.js'
import type { Runtime } from '../state/runtime.js'
import { now } from '../timer.js'
import { admit } from './admission.js'
import { attachWork, createJobActor } from './job-actor.js'
import { mirrorJob } from './mirror.js'
import { addChildOwner, shutDown, stopForTeardown } from './owner-actor.js'
import { erase } from './retention.js'
import { stopOrAbandon } from './stop.js'
import { addToStore, storeLiveJob } from './storing.js'

/** Makes the registry's API as one job sees it. The job is asked for only if it creates an owner. */
export type ApiForJob = (job: () => JobRecord) => JobRegistry

interface StartOptions {
  apiFor?: ApiForJob
  inForeground?: boolean
  invocation?: StoredInvocation | undefined
}

export function start(
  runtime: Runtime,
  given: JobStart<unknown> | undefined,
  options: StartOptions,
): JobRecord {
  const declaration = given ?? ({} as JobStart)
  return runAdmitted(
    runtime,
    declaration,
    admit(runtime, declaration, options.inForeground ?? false),
    options,
  )
}

function runAdmitted(
  runtime: Runtime,
  declaration: JobStart<unknown>,
  startedWith: OwnerRecord,
  { apiFor, inForeground = false, invocation }: StartOptions = {},
): JobRecord {
  const { settings, clock } = runtime
  const { kind, label, name, outputLimitBytes, terminal, timeoutMs, startedBy, elapsedMs = 0 } = declaration
  const { stopTimeoutMs = settings.stopTimeoutMs } = declaration
  const id = inForeground ? `foreground:${runtime.sequence++}` : ''
  const startedAt = now(clock) - elapsedMs
  const job = new JobRecord(
    { id, kind, label, name, outputLimitBytes, terminal, startedAt },
    startedWith.root,
  )
  if (invocation) job.invocation = invocation

  // The id and the actor are given as late as can be, so that a `run` that throws has used up neither.
  const withActor = (): JobRecord => {
    if (job.live || job.finalState) return job
    job.id ||= runtime.takeId(kind)
    job.startOrder = runtime.sequence++
    createJobActor(runtime, job, startedWith, { timeoutMs, stopTimeoutMs, inForeground, startedBy })
    return job
  }
  let returned: unknown
  try {
    const stored = inForeground ? undefined : addToStore(runtime, job, kind, declaration.startsAtCommit)
    returned = declaration.run(stored, apiFor && new JobSelf(apiFor, withActor))
  } catch (error) {
    withdraw(job, startedWith, inForeground)
    throw error
  }

  // The work has begun, so nothing from here on may throw.
  const live = withActor().live!
  attachWork(runtime, job, validatedHooks(returned, job.id, settings.warn))
  if (timeoutMs !== undefined) live.deadlineMs = Math.max(0, timeoutMs - elapsedMs)
  // A teardown that began during `run` did not see this job.
  const phase = startedWith.chart.state.value
  if (job.owner.chart.state.matches('draining')) job.markReported()
  storeLiveJob(runtime, job)
  live.chart.start()
  mirrorJob(runtime, job, job.owner.maker?.deref())
  offerSuccession(runtime, job)
  if (phase === 'draining') stopForTeardown(runtime, job)
  else if (phase === 'suspending') shutDown(job)
  else if (declaration.persist && job.stored?.ticket === undefined) {
    stopOrAbandon(runtime, job, 'interrupt', 'it could not be made to outlive the host')
  }
  return job
}

/** Takes back a job whose `run` threw. Any jobs that it had started are stopped, and its owner outlasts them. */
function withdraw(job: JobRecord, startedWith: OwnerRecord, inForeground: boolean): void {
  const childOwners = job.live?.childOwners ?? []
  job.live = undefined
  job.finalState = { status: 'failed' }
  for (const owner of childOwners) {
    addChildOwner(startedWith, owner)
    owner.chart.send({ type: 'dispose' })
  }
  erase(job)
  startedWith.count({ type: inForeground ? 'foreground.ended' : 'job.ended' })
}

/** Lets what a job leaves running go on as another job of the same handle. It runs already, so no limit refuses it. */
export function offerSuccession(runtime: Runtime, job: JobRecord): void {
  const hooks = job.live?.hooks
  if (!hooks?.onSuccession) return
  const startSuccessor = (successor: Successor): JobId => {
    const { kind, name, outputLimitBytes, terminal, owner, live } = job
    const handles = live ? [live.startedWith, owner] : []
    if (!live || job.status !== 'running' || !handles.every(({ chart }) => chart.state.hasTag('admitting'))) {
      throw new JobError('closed', 'the job or its owner is ending')
    }
    const { stopTimeoutMs } = live.chart.state.context
    const label = successor.label(job.label)
    const declaration = { ...successor, kind, label, name, outputLimitBytes, terminal, stopTimeoutMs }
    const problem = problemWithDeclaration(declaration)
    if (problem !== undefined) throw new JobError('invalid-job', problem)
    live.startedWith.count({ type: 'job.inherited' })
    return runAdmitted(runtime, declaration, live.startedWith).id
  }
  callSafely(runtime.settings.warn, `job ${job.id}: onSuccession`, () => hooks.onSuccession!(startSuccessor))
}

/** The second argument of `run`. It is a class, so that the many jobs that never read `jobs` pay little for it. */
class JobSelf implements RunningJob {
  readonly #apiFor: ApiForJob
  readonly #job: () => JobRecord
  #api: JobRegistry | undefined

  constructor(apiFor: ApiForJob, job: () => JobRecord) {
    this.#apiFor = apiFor
    this.#job = job
  }

  get jobs(): JobRegistry {
    return (this.#api ??= this.#apiFor(this.#job))
  }
}

/** The producer's hooks. If those are malformed, this tries once to stop the work, and gives hooks that fail the job. */
function validatedHooks(returned: unknown, id: JobId, warn: Warn): JobHooks {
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
  // Each of these may be a promise, whose rejection must not go unhandled.
  for (const salvage of [() => partial, () => partial?.done, () => partial?.cancel?.('malformed hooks')]) {
    callSafely(ignore, 'malformed hooks', salvage)
  }
  return { cancel: ignore, done: Promise.resolve({ status: 'failed', detail }) }
}
