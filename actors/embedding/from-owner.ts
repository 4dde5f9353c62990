import type { ActorLogic, AnyActorRef } from 'xstate'
import type { JobId } from '../../machines/contract/job.js'
import type { JobScope, Owner } from '../../machines/contract/owner.js'
import { JobError } from '../job-error.js'
import type { JobRecord } from '../state/records.js'
import { embeddedLogic, type EmbeddedActor } from './embedded-logic.js'
import { progressOf, type Progress } from './follow-job.js'
import {
  refused,
  type OwnerCommand,
  type OwnerEvent,
  type OwnerInput,
  type OwnerNews,
  type OwnerSnapshot,
} from './protocol.js'
import type { RegistrySource } from './registry-source.js'
import type { JobFollower } from './session.js'

/** The actor logic that `fromOwner` returns. */
export type OwnerLogic = ActorLogic<
  OwnerSnapshot,
  OwnerCommand,
  OwnerInput | undefined,
  AnyActorRef['system'],
  OwnerEvent
>

type Tag = string | undefined
type Live = OwnerSnapshot['context']['live']

/** The handle of each actor that holds an owner. */
export const ownersOfActors = new WeakMap<object, Owner>()

/**
 * Creates an owner, and starts and stops its jobs as you send `job.start` and `job.kill`. Leaving the invoking state
 * disposes of the owner, which stops its jobs.
 */
export function fromOwner(
  registry: RegistrySource<OwnerInput | undefined>,
  { scope }: { scope?: JobScope | undefined } = {},
): OwnerLogic {
  const withLive = (state: OwnerSnapshot, change: (entry: Live[0]) => object) =>
    ({ ...state, context: { ...state.context, live: state.context.live.map(change) } }) as OwnerSnapshot
  return embeddedLogic({
    initial: {
      status: 'active',
      output: undefined,
      error: undefined,
      context: { live: [] },
    } as OwnerSnapshot,
    begin(actor) {
      const { self, session, origin, state } = actor
      const input = origin ? origin.input : { id: state.context.id }
      session.open({ registry }, input)
      const earlier = state.context.live[0]?.job.ownerSession
      const owner = session.createOwner(input?.id, { scope }, earlier)
      ownersOfActors.set(self, owner)
      actor.update(() => ({ id: input?.id, waiting: undefined }))
      return serveCommands(actor, owner)
    },
    persist: (state) => withLive(state, ({ job, tag }) => ({ job, tag })),
    restore: (state) => withLive(state, (entry) => ({ ...entry, tail: '' })),
  })
}

/** The handle of an actor made from `fromOwner` or `fromJobTools`, with which to read its jobs or to bind tools to it. */
export function ownerOf(ref: Pick<AnyActorRef, 'sessionId'> | undefined): Owner {
  const found = ref && ownersOfActors.get(ref)
  if (found) return found
  throw new JobError(
    'not-started',
    'not a started owner actor; pass the ref of an actor made from fromOwner(), after its state has been entered',
  )
}

function serveCommands({ session, state, update }: EmbeddedActor<OwnerSnapshot, unknown>, owner: Owner) {
  const tags = new Map<JobRecord, Tag>()
  const refuse = (error: unknown, tag: Tag) => update(() => ({}), refused(error, tag))
  const without = (live: Live, id: JobId | undefined) => live.filter(({ job }) => job.id !== id)

  /** `savedId` is that of a job which the snapshot had. */
  const follower = (tag: Tag, savedId?: JobId): JobFollower => {
    let record: JobRecord | undefined
    const show = (progress: Progress, news?: OwnerNews) =>
      update(
        ({ live }) => ({
          live: live.map((entry) => (entry.job.id === progress.job.id ? { ...progress, tag } : entry)),
        }),
        news,
      )
    return {
      wantsTail: true,
      started(job) {
        const replaced = record
        tags.delete(replaced!)
        tags.set((record = job), tag)
        if (savedId) return show(progressOf(job))
        const entry = { ...progressOf(job), tag }
        update(({ live }) => ({ live: [...without(live, replaced?.id), entry] }), {
          type: 'job.started',
          id: job.id,
          tag,
        })
      },
      changed: (progress) => show(progress),
      ended(result) {
        tags.delete(record!)
        update(({ live }) => ({ live: without(live, result.snapshot.id) }), {
          type: 'job.done',
          tag,
          ...result,
        })
      },
      // It stays live, so that a snapshot that is persisted now finds it again.
      detached: (progress) => show(progress, { type: 'job.detached', snapshot: progress.job, tag }),
      failed: (error) => refuse(error, tag),
    }
  }

  const targetsOf = (id: JobId | undefined, tag: Tag): JobRecord[] => {
    if (id !== undefined) return [session.runtime.lookUp(id, owner)]
    if (tag === undefined)
      throw new JobError('invalid-argument', "invalid command: give a job's id, or its tag")
    const tagged = [...tags].flatMap(([job, its]) => (its === tag ? job : []))
    if (tagged.length > 0) return tagged
    throw new JobError('unknown-job', `no live job has the tag ${JSON.stringify(tag)}`)
  }
  const obey = (command: OwnerCommand): void => {
    const { tag } = command
    try {
      if (command.type === 'job.start') session.start(command.job, owner, follower(tag), tag)
      else if (command.type === 'job.kill' || command.type === 'job.input') {
        for (const job of targetsOf(command.id, tag)) session.steer(job, command)
      }
    } catch (error) {
      refuse(error, tag)
    }
  }

  for (const { job, tag } of state.context.live) session.resume(job, false, follower(tag, job.id))
  for (const { tag } of state.context.waiting ?? []) {
    refuse(new JobError('restored', 'a restored job is never started; send job.start again'), tag)
  }
  return (command: OwnerCommand): void => {
    // A snapshot cannot hold a declaration, so it only notes the start, which is refused after a restore.
    const isHeldBack = session.isWaiting && command.type === 'job.start'
    if (isHeldBack) update(({ waiting = [] }) => ({ waiting: [...waiting, { tag: command.tag }] }))
    session.inTurn(() => {
      if (isHeldBack)
        update(({ waiting = [] }) => ({ waiting: waiting.length > 1 ? waiting.slice(1) : undefined }))
      obey(command)
    })
  }
}
