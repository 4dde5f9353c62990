import type { JobDeclaration } from '../../machines/contract/producer.js'
import { problemWithDeclaration } from '../../machines/validation.js'
import { JobError } from '../job-error.js'
import { holderOfUnowned } from './owner-actor.js'
import type { OwnerRecord } from './records.js'
import type { Runtime } from './runtime.js'
import { isSpentShare } from './shares.js'

/** Preflight. It returns the owner, whose chart has counted the job, or throws the refusal. */
export function admit(runtime: Runtime, job: JobDeclaration, attached: boolean): OwnerRecord {
  if (!runtime.isOpen) throw closed()
  if (!runtime.started) {
    throw new JobError(
      'not-started',
      'the registry actor has not started yet; invoke it in a state above the one whose entry starts the job',
    )
  }
  const given = job.owner && runtime.handles.get(job.owner)
  if (!(given?.scope ?? runtime.rootScope).hasController()) {
    throw new JobError(
      'no-controller',
      'no job controller serves this agent; call attachController() on the registry or on a scope above the owner',
    )
  }
  const problem = problemWithDeclaration(job)
  if (problem !== undefined) throw new JobError('invalid-job', problem)
  if (job.persist) checkPersistable(runtime, attached || given?.parent !== undefined)

  const owner = job.owner === undefined ? holderOfUnowned(runtime) : given
  if (!owner || (job.owner && isSpentShare(job.owner))) throw staleOwner()
  if (owner.chart.isBusy) {
    throw new JobError(
      'unsupported',
      "an inspector cannot start a job in the middle of its owner's transition",
    )
  }
  owner.verdict = undefined
  owner.chart.send({ type: attached ? 'request.foreground' : 'request.background' })
  if (owner.verdict === 'admitted') return owner
  if (owner.verdict === undefined) throw runtime.isOpen ? staleOwner() : closed()
  const reached = `background job limit reached for this owner (limit: ${owner.chart.state.context.limit})`
  const why = attached ? ', and twice as many are running' : ''
  throw new JobError(
    'limit-reached',
    `${reached}${why}; wait for a job to finish, or kill one, then try again`,
  )
}

function checkPersistable({ journal }: Runtime, isTiedToHost: boolean): void {
  if (isTiedToHost) {
    throw new JobError(
      'unsupported',
      'this job ends with the call or the job that starts it; leave persist out',
    )
  }
  const cause = journal?.store.whyNotDurable?.()
  if (cause) throw new JobError('storage-failed', `cannot persist: ${cause}; leave persist out`)
  if (journal) return
  const remedy =
    'give the registry a store, or start `xstate-jobs mcp` with --state DIR, or leave persist out'
  throw new JobError('unsupported', `persist needs a host that keeps state; ${remedy}`)
}

function staleOwner(): JobError {
  return new JobError(
    'stale-owner',
    'this owner is not current: it was replaced, disposed of, or not made by this registry; use the latest handle from createOwner()',
  )
}

function closed(): JobError {
  return new JobError('closed', 'the job registry has been disposed of; create a new one to start more jobs')
}
