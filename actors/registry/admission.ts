import { transition } from 'xstate'
import { mayStart } from '../../machines/access.js'
import type { JobStart } from '../../machines/contract/producer.js'
import {
  registryMachine,
  type JobRequest,
  type Refusal,
  type RegistryContext,
} from '../../machines/registry-machine.js'
import { problemWithDeclaration } from '../../machines/validation.js'
import { JobError } from '../job-error.js'
import { sendToSurvivor } from '../xstate-internals.js'
import type { OwnerRecord } from './owners.js'
import type { Runtime } from './runtime.js'

/** Preflight: gathers the facts, lets the chart decide, and returns the owner or throws the refusal. */
export function admit(runtime: Runtime, job: Omit<JobStart, 'run'>): OwnerRecord {
  if (!runtime.started && !runtime.disposal) {
    throw new JobError(
      'not-started',
      'the registry actor has not started yet; invoke it in a state above the one whose entry starts the job',
    )
  }
  const { owners, settings } = runtime
  const owner = job.owner === undefined ? owners.unowned : owners.recordOf(job.owner)
  const fault = faultIn(job, runtime)
  const verdict = ask(runtime, () => ({
    type: 'request',
    served: (owner?.scope ?? runtime.rootScope).hasController(),
    valid: fault === undefined,
    ownerIsCurrent: mayStart(owner),
    slotsUsed: owner?.slotsUsed ?? 0,
    slotLimit: settings.slotLimit,
  }))
  if (verdict === 'admitted') return owner!
  throw verdict === 'invalid-job' ? fault! : new JobError(verdict, explain(verdict, settings.slotLimit))
}

function faultIn(job: Omit<JobStart, 'run'>, { journal }: Runtime): JobError | undefined {
  const problem = problemWithDeclaration(job)
  if (problem !== undefined) return new JobError('invalid-job', problem)
  if (!job.persist) return undefined
  const cause = journal?.store.whyNotDurable?.()
  if (cause) return new JobError('storage-failed', `cannot persist: ${cause}; leave persist out`)
  if (journal) return undefined
  const remedy =
    'give the registry a store, or start `xstate-jobs mcp` with --state DIR, or leave persist out'
  return new JobError('unsupported', `persist needs a host that keeps state; ${remedy}`)
}

function ask({ actor }: Runtime, request: () => JobRequest): 'admitted' | Refusal {
  const answersIn = ({ admitted, refused }: RegistryContext) => admitted + refused
  const before = answersIn(actor.getSnapshot().context)
  sendToSurvivor(actor, request())
  const after = actor.getSnapshot()
  if (answersIn(after.context) === before + 1) return after.context.verdict!
  // An inspector or a subscriber has re-entered. Either our request only joined the queue, or theirs was answered
  // too, and then the verdict may be theirs and our facts are stale.
  return transition(registryMachine, after, request())[0].context.verdict!
}

function explain(refusal: Exclude<Refusal, 'invalid-job'>, slotLimit: number): string {
  switch (refusal) {
    case 'closed':
      return 'the job registry has been disposed of; create a new one to start more jobs'
    case 'no-controller':
      return 'no job controller serves this agent; call attachController() on the registry or on a scope above the owner'
    case 'stale-owner':
      return 'this owner is not current: it was replaced, disposed of, or not made by this registry; use the latest handle from createOwner()'
    case 'limit-reached':
      return `background job limit reached for this owner (limit: ${slotLimit}); wait for a job to finish, or kill one, then try again`
  }
}
