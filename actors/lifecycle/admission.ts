import type { JobDeclaration } from '../../machines/contract/producer.js'
import { problemWithDeclaration } from '../../machines/validation.js'
import { JobError } from '../job-error.js'
import type { OwnerRecord } from '../state/records.js'
import type { Runtime } from '../state/runtime.js'
import { holderOfUnowned } from './owner-actor.js'

/** Throws the first refusal that applies. Otherwise it gives the handle's record, whose chart has counted the job. */
export function admit(runtime: Runtime, job: JobDeclaration, inForeground: boolean): OwnerRecord {
  if (!runtime.isOpen) {
    throw new JobError('closed', 'the job registry has been disposed of; create a new one to start more jobs')
  }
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
  if (job.persist) checkPersistable(runtime, inForeground || given?.parentJob !== undefined)

  const owner = job.owner === undefined ? holderOfUnowned(runtime) : given
  if (!owner) throw staleOwner()
  if (job.name !== undefined) checkNameIsFree(runtime, job.name, owner, inForeground)
  const request = { type: inForeground ? 'request.foreground' : 'request.background' } as const
  for (let asked: OwnerRecord | undefined = owner; asked; asked = asked.shareOf) {
    const { state, isInTransition } = asked.chart
    if (isInTransition) {
      throw new JobError(
        'unsupported',
        "an inspector cannot start a job in the middle of its owner's transition",
      )
    }
    if (!state.hasTag('admitting')) throw staleOwner()
    if (!state.can(request)) throw limitReached(state.context.limit, inForeground)
  }
  owner.count(request)
  return owner
}

function checkNameIsFree(runtime: Runtime, name: string, owner: OwnerRecord, inForeground: boolean): void {
  if (inForeground) {
    throw new JobError('unsupported', 'a job in the foreground has no name; use start(), or leave name out')
  }
  const holder = runtime.named(name, owner.handle)
  if (!holder?.live) return
  const remedy = holder.status === 'stopping' ? 'wait until it has ended' : 'stop it first'
  throw new JobError(
    'name-taken',
    `the name ${name} is taken by job ${holder.id}, which is ${holder.status}; ${remedy}, or choose another name`,
  )
}

function checkPersistable({ journal }: Runtime, endsWithHost: boolean): void {
  if (endsWithHost) {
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

function limitReached(limit: number, inForeground: boolean): JobError {
  const why = inForeground ? ', and twice as many are running' : ''
  const remedy = 'wait for a job to finish, or kill one, then try again'
  return new JobError(
    'limit-reached',
    `background job limit reached for this owner (limit: ${limit})${why}; ${remedy}`,
  )
}
