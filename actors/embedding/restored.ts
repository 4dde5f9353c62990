// How an actor that was restored from a snapshot finds its jobs. None is ever started again.
import type { Actor, AnyActorLogic, AnyActorRef } from 'xstate'
import type { JobSnapshot } from '../../machines/contract/job.js'
import type { JobRegistry } from '../../machines/contract/registry.js'
import { insideOf } from '../registry/face.js'
import type { JobRecord } from '../registry/records.js'
import { now } from '../timer.js'
import { placeOf } from '../xstate-internals.js'
import type { JobResult } from './follow-job.js'

const processMark = Math.random().toString(36).slice(2, 10)

/** Unique, also across restarts. Two machines that shared an owner id would reach each other's jobs. */
export function ownerIdFor(actor: AnyActorRef): string {
  return `${placeOf(actor)} (${actor.sessionId} ${processMark})`
}

/** Whether an owner's id came from `ownerIdFor`, and a store may have jobs for it that no handle holds. */
export function isLeftBehind(jobs: JobRegistry, ownerId: string | undefined): ownerId is string {
  const { journal, lineages } = insideOf(jobs).runtime
  return journal !== undefined && / \(x:\d+ \w*\)$/.test(ownerId ?? '') && !lineages.has(ownerId)
}

/** Without a store, a job of that id belongs to the actor that this one was copied from. */
export function findStored(jobs: JobRegistry, saved: JobSnapshot): JobRecord | undefined {
  const { runtime } = insideOf(jobs)
  const job = runtime.journal && runtime.jobs.get(saved.id)
  return job?.startedAt === saved.startedAt && job.owner.id === saved.ownerSession ? job : undefined
}

/** The ending of a job that was live in a persisted snapshot. Its work may not be safe to repeat. */
export function lostInRestore(job: JobSnapshot, actor: AnyActorRef): JobResult {
  const detail = 'lost when its machine was restored from a snapshot; it was not started again'
  const finishedAt = now((actor as Actor<AnyActorLogic>).clock)
  return { snapshot: { ...job, status: 'failed', detail, finishedAt, reported: true }, output: '' }
}
