import type { JobId } from '../../machines/contract/job.js'
import type { JobHooks, Successor } from '../../machines/contract/producer.js'
import type { JobRegistry, JobStart, RunningJob } from '../../machines/contract/registry.js'
import { describe, problemWithDeclaration, problemWithHooks } from '../../machines/validation.js'
import { contain, ignore, type Warn } from '../contain.js'
import { JobError } from '../job-error.js'
import { now } from '../timer.js'
import { admit } from './admission.js'
import { enrol, giveActor } from './job-actor.js'
import { killForTeardown } from './owner-actor.js'
import { JobRecord, type LiveJob, type OwnerRecord } from './records.js'
import { enterInStore, storeRunning } from './registration.js'
import { erase } from './retention.js'
import type { Runtime } from './runtime.js'
import { addToShare } from './shares.js'
import { stopOrAbandon } from './stopping.js'

/** Makes the registry as a job sees it. The job is asked for only if it creates an owner. */
export type ViewFor = (job: () => JobRecord) => JobRegistry

export function start(
  runtime: Runtime,
  given: JobStart<unknown> | undefined,
  viewFor: ViewFor,
  attached = false,
) {
  const declaration = given ?? ({} as JobStart)
  return begin(runtime, declaration, admit(runtime, declaration, attached), viewFor, attached)
}

/** Lets a job's work go on in another job. That work runs already, so no limit refuses it. */
export function offerSuccession(runtime: Runtime, job: JobRecord): void {
  const hooks = job.live?.hooks
  if (!hooks?.onSuccession) return
  const startSuccessor = (successor: Successor): JobId => {
    const { kind, outputLimitBytes, terminal, owner, live } = job
    if (!live || job.status !== 'running' || !owner.chart.state.can({ type: 'job.restored' })) {
      throw new JobError('closed', 'the job or its owner is ending')
    }
    const { stopTimeoutMs } = live.chart.state.context
    const label = successor.label(job.label)
    const declaration = { ...successor, kind, label, outputLimitBytes, terminal, stopTimeoutMs }
    const problem = problemWithDeclaration(declaration)
    if (problem !== undefined) throw new JobError('invalid-job', problem)
    owner.chart.send({ type: 'job.restored' })
    return begin(runtime, declaration, owner).id
  }
  contain(runtime.settings.warn, `job ${job.id}: onSuccession`, () => hooks.onSuccession!(startSuccessor))
}

/** For a job that its owner's chart has counted. */
function begin(
  runtime: Runtime,
  declaration: JobStart<unknown>,
  owner: OwnerRecord,
  viewFor?: ViewFor,
  attached = false,
) {
  const { settings, clock } = runtime
  const { kind, label, outputLimitBytes, terminal, timeoutMs, startedBy, elapsedMs = 0 } = declaration
  const { stopTimeoutMs = settings.stopTimeoutMs } = declaration
  const id = attached ? `foreground:${runtime.sequence++}` : ''
  const job = new JobRecord(
    { id, kind, label, outputLimitBytes, terminal, startedAt: now(clock) - elapsedMs },
    owner,
  )

  // As late as can be, so that a `run` that throws has spent no id and left no actor.
  let live: LiveJob | undefined
  const named = (): JobRecord => {
    if (live || job.status === 'failed') return job
    job.id ||= runtime.takeId(kind)
    if (!attached) job.startOrder = runtime.sequence++
    live = giveActor(runtime, job, { timeoutMs, stopTimeoutMs, attached, startedBy })
    return job
  }
  let returned: unknown
  try {
    returned = declaration.run(
      attached ? undefined : enterInStore(runtime, job),
      viewFor && new Running(viewFor, named),
    )
  } catch (error) {
    for (const own of live?.ownOwners ?? []) own.chart.send({ type: 'dispose' })
    job.state = { status: 'failed' }
    erase(job)
    owner.chart.send({ type: attached ? 'call.ended' : 'job.ended' })
    throw error
  }

  // The work has begun, so nothing from here on may throw.
  enrol(runtime, job, soundHooks(returned, named().id, settings.warn))
  const { chart } = live!
  if (timeoutMs !== undefined) live!.deadlineMs = Math.max(0, timeoutMs - elapsedMs)
  // Its owner's teardown may have begun during `run`, and passed it by.
  const phase = owner.chart.state.value
  if (phase === 'draining') job.markReported()
  storeRunning(runtime, job)
  chart.start()
  offerSuccession(runtime, job)
  if (phase === 'draining') killForTeardown(runtime, job)
  else if (phase === 'suspending') chart.send({ type: 'shutdown' })
  else if (declaration.persist && !chart.state.context.outlivesHost) {
    stopOrAbandon(runtime, job, 'interrupt', 'it could not be made to outlive the host')
  }
  addToShare(declaration.owner, job)
  return job
}

/** A class, so that the many jobs that never ask for their view pay little for it. */
class Running implements RunningJob {
  readonly #viewFor: ViewFor
  readonly #job: () => JobRecord
  #view: JobRegistry | undefined

  constructor(viewFor: ViewFor, job: () => JobRecord) {
    this.#viewFor = viewFor
    this.#job = job
  }

  get jobs(): JobRegistry {
    return (this.#view ??= this.#viewFor(this.#job))
  }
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
