// How an actor that was restored from a snapshot finds its jobs. None is ever started again.
import type { Actor, AnyActorLogic, AnyActorRef } from 'xstate'
import type { JobSnapshot } from '../../machines/contract/job.js'
import type { JobRegistry } from '../../machines/contract/registry.js'
import { internalsOf } from '../registry-api.js'
import type { JobRecord } from '../state/records.js'
import { now } from '../timer.js'
import { placeOf } from '../xstate/actor-tree.js'
import type { JobResult } from './follow-job.js'

const processMark = Math.random().toString(36).slice(2, 10)
let ownerCount = 0

/** Unique, also across restarts. Two machines that shared an owner id would reach each other's jobs. */
export function ownerIdFor(actor: AnyActorRef): string {
  return `${placeOf(actor)} (x:${ownerCount++} ${processMark})`
}

/** Whether an owner's id came from `ownerIdFor`, and a store may have jobs for it that no handle holds. */
export function isLeftBehind(jobs: JobRegistry, ownerId: string | undefined): ownerId is string {
  const { journal, handlesById } = internalsOf(jobs).runtime
  return journal !== undefined && / \(x:\d+ \w*\)$/.test(ownerId ?? '') && !handlesById.has(ownerId)
}

/** Without a store, a job of that id belongs to the actor that this one was copied from. */
export function findStored(jobs: JobRegistry, saved: JobSnapshot): JobRecord | undefined {
  const { runtime } = internalsOf(jobs)
  const job = runtime.journal && runtime.jobs.get(saved.id)
  return job?.startedAt === saved.startedAt && job.owner.id === saved.ownerSession ? job : undefined
}

/** The ending of a job that was live in a persisted snapshot. Its work may not be safe to repeat. */
export function lostInRestore(job: JobSnapshot, actor: AnyActorRef): JobResult {
  const detail = 'lost when its machine was restored from a snapshot; it was not started again'
  const finishedAt = now((actor as Actor<AnyActorLogic>).clock)
  return { snapshot: { ...job, status: 'failed', detail, finishedAt, reported: true }, output: '' }
}
