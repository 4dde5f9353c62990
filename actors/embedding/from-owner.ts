import type { ActorLogic, ActorRefFromLogic, AnyActorRef, Snapshot } from 'xstate'
import type { JobId, JobSnapshot } from '../../machines/contract/job.js'
import type { JobScope, Owner } from '../../machines/contract/owner.js'
import type { JobRegistry, JobStart } from '../../machines/contract/registry.js'
import { describe } from '../../machines/validation.js'
import { JobError } from '../job-error.js'
import { sendToParent } from '../xstate-internals.js'
import { resolveRegistry, type RegistrySource } from './registry-source.js'
import { lostInRestore, ownerIdFor, trackJobs, type JobResult, type JobTracker } from './track-jobs.js'
import { withCleanup } from './with-cleanup.js'

/** What an owner actor takes. A `tag` comes back on every event that the command leads to. */
export type OwnerCommand =
  | { type: 'job.start'; job: JobStart; tag?: string | undefined }
  | { type: 'job.kill'; id: JobId; reason?: string | undefined; tag?: string | undefined }

/**
 * What it sends its parent. `error` is a `JobError`, or what the producer's `run` or `cancel` threw, and `message`
 * is its text.
 */
export type OwnerEvent =
  | { type: 'job.started'; id: JobId; tag: string | undefined }
  | { type: 'job.refused'; error: unknown; message: string; tag: string | undefined }
  | { type: 'job.detached'; snapshot: JobSnapshot; tag: string | undefined }
  | ({ type: 'job.done'; tag: string | undefined } & JobResult)

export interface OwnerInput {
  /** Default: an id that no other actor has. */
  id?: string | undefined
}

/** `context.live` has the jobs that were started by events and have not ended, as they were at their start. */
type OwnerSnapshot = Snapshot<undefined> & {
  context: { id?: string | undefined; live: { job: JobSnapshot; tag: string | undefined }[] }
}

type Progress =
  | { type: 'owner.created'; id: string }
  | { type: 'job.ended'; result: JobResult }
  | { type: 'job.left'; snapshot: JobSnapshot }

export type OwnerLogic = ActorLogic<OwnerSnapshot, OwnerCommand, OwnerInput | undefined>

const owners = new WeakMap<AnyActorRef, { jobs: JobRegistry; owner: Owner; tracker: JobTracker }>()

/** An owner on a shared registry, and its controller. Leaving the invoking state disposes of the owner. */
export function fromOwner(
  registry: RegistrySource<OwnerInput | undefined>,
  options: { scope?: JobScope | undefined } = {},
): OwnerLogic {
  const logic = withCleanup<OwnerSnapshot, OwnerCommand | Progress, OwnerInput | undefined>({
    initial: { status: 'active', output: undefined, error: undefined, context: { live: [] } },
    start({ context }, scope, origin) {
      const { self } = scope
      const input = origin === 'restored' ? { id: context.id } : origin.input
      const jobs = resolveRegistry(registry, input, scope)
      const owner = jobs.createOwner(input?.id ?? ownerIdFor(self), options)
      const ended = (result: JobResult) => self.send({ type: 'job.ended', result })
      const tracker = trackJobs(jobs, owner, {
        ended,
        detached: (snapshot) => self.send({ type: 'job.left', snapshot }),
      })
      owners.set(self, { jobs, owner, tracker })
      // Only a chosen id is kept: a generated one could be another actor's in the process that restores it.
      if (input?.id !== undefined) self.send({ type: 'owner.created', id: input.id })
      for (const { job } of context.live) if (!tracker.resume(job)) ended(lostInRestore(job, self))
      return () => {
        tracker.stop()
        void owner.dispose()
      }
    },
    transition(state, event, scope) {
      const { self } = scope
      const { jobs, owner, tracker } = owners.get(self)!
      // Deferred, so that a parent that is persisted as it reacts finds this transition already made.
      const tell = (news: OwnerEvent) => scope.defer(() => sendToParent(self, news))
      let { id, live } = state.context
      if (event.type === 'owner.created') id = event.id
      else if (event.type === 'job.ended') {
        const entry = live.find(({ job }) => job.id === event.result.snapshot.id)
        live = live.filter((other) => other !== entry)
        tell({ type: 'job.done', tag: entry?.tag, ...event.result })
      } else if (event.type === 'job.left') {
        // It stays live, so that a snapshot that is persisted now finds it again.
        const { snapshot } = event
        tell({ type: 'job.detached', snapshot, tag: live.find(({ job }) => job.id === snapshot.id)?.tag })
      } else {
        const { tag } = event
        try {
          if (event.type === 'job.kill') jobs.kill(event.id, owner, event.reason)
          if (event.type === 'job.start') {
            tracker.start(event.job, (job) => {
              live = [...live, { job, tag }]
              tell({ type: 'job.started', id: job.id, tag })
            })
          }
        } catch (error) {
          tell({ type: 'job.refused', error, message: describe(error), tag })
        }
      }
      return { ...state, context: { id, live } }
    },
  })
  return logic as unknown as OwnerLogic
}

/** The handle of an actor made from `fromOwner`, with which to read its jobs or to bind tools to it. */
export function ownerOf(ref: ActorRefFromLogic<OwnerLogic> | undefined): Owner {
  const found = ref && owners.get(ref)
  if (found) return found.owner
  throw new JobError(
    'not-started',
    'not a started owner actor; pass the ref of an actor made from fromOwner(), after its state has been entered',
  )
}
