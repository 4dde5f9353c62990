// The model's tools as an actor, for an agent loop that is a machine of the user's own.
import type { ActorLogic, AnyActorRef, Snapshot } from 'xstate'
import { JobError, type JobScope, type JobSnapshot, type RegistrySource } from '../../../actors/index.js'
import { embeddedLogic, ownersOfActors } from '../../../actors/internal.js'
import type { EmbeddedActor } from '../../../actors/internal.js'
import { flag, passedOn } from '../../options/fields.js'
import { optional, schemaOf } from '../../options/schema.js'
import { createJobTools, jobToolsSchema, type JobTools, type JobToolsOptions } from './create-job-tools.js'
import { NoticeLedger, type SavedNotices } from './notice-ledger.js'
import type { NoticeBatch } from './notice-text.js'
import { ParentNotices, personEventsField } from './parent-notices.js'

/** The options of `fromJobTools`. */
export interface FromJobToolsOptions<Input = unknown> extends Omit<
  JobToolsOptions,
  'jobs' | 'owner' | 'wake'
> {
  /** The registry that holds the jobs. Default: that of the enclosing `actorJob`, or else a private one. */
  registry?: RegistrySource<Input> | undefined
  /** The owner's id. Default: one that no other actor has. */
  id?: string | undefined
  /** The owner's scope. */
  scope?: JobScope | undefined
  /** The parent's events that mean a person has spoken, after which `maxWakes` counts anew. Default: `user.message`. */
  personEvents?: readonly string[] | undefined
  /** The registry's option, for a private registry. */
  inspectLabels?: boolean | undefined
}

/** The snapshot of an actor that was made from `fromJobTools`. */
export type JobToolsSnapshot = Snapshot<undefined> & {
  context: {
    /** The model's background jobs that have yet to end. */
    live: JobSnapshot[]
  }
}

/** The actor logic that `fromJobTools` returns. */
export type JobToolsLogic<Input = unknown> = ActorLogic<
  JobToolsSnapshot,
  { type: never },
  Input,
  AnyActorRef['system']
>

/** What `toolsOf` returns. */
export interface ActorTools extends Pick<JobTools, 'tools' | 'guidance' | 'withheld'> {
  /** Gives the notices that are due, for a model in the middle of a turn. They are then not sent as an event. */
  takeNotices(this: void): NoticeBatch | undefined
}

type Live = JobToolsSnapshot['context']['live']

const { jobs: _jobs, owner: _owner, wake: _wake, ...toolShape } = jobToolsSchema.shape
const optionsSchema = schemaOf<FromJobToolsOptions<never>>({
  ...toolShape,
  ...optional({
    registry: passedOn,
    id: passedOn,
    scope: passedOn,
    personEvents: personEventsField,
    inspectLabels: flag,
  }),
})

const toolsOfActors = new WeakMap<object, ActorTools>()

/**
 * Read as the actor is persisted, so that a notice counts as told in just those snapshots in which the parent has had
 * it. `persist` is not told whose snapshot it has, so the list of live jobs stands for the actor.
 */
const savedNotices = new WeakMap<Live, () => SavedNotices | undefined>()

/**
 * An owner and its model's tools, which end with the invoking state. The parent is sent each notice once, as a
 * `jobs.finished` event, when it is in a state that handles that event.
 */
export function fromJobTools<Input = unknown>(
  source: FromJobToolsOptions<Input> | ((args: { input: Input }) => FromJobToolsOptions<Input>) = {},
): JobToolsLogic<Input> {
  if (typeof source !== 'function') optionsSchema.check(source)
  const needsInput = typeof source === 'function' || typeof source.registry === 'function'
  return embeddedLogic({
    initial: {
      status: 'active',
      output: undefined,
      error: undefined,
      context: { live: [] },
    } as JobToolsSnapshot,
    begin(actor: EmbeddedActor<JobToolsSnapshot, Input>) {
      if (typeof source === 'function' && !actor.origin) {
        throw new JobError(
          'restored',
          "the tools' input was not plain JSON, so their snapshot has none; give ids, and look up the rest",
        )
      }
      const input = actor.origin?.input as Input
      const options = typeof source === 'function' ? source({ input }) : source
      optionsSchema.check(options)
      serveTools(actor, options, input)
      return () => {}
    },
    needsInput: () => needsInput,
    persist: (state) => ({ ...state, notices: savedNotices.get(state.context.live)?.() }),
    restore({ notices, ...state }: JobToolsSnapshot & { notices?: SavedNotices }) {
      const live = [...state.context.live]
      savedNotices.set(live, () => notices)
      return { ...state, context: { live } }
    },
  })
}

/** The tools of an actor made from `fromJobTools`. They are not in its snapshot, which is persisted and inspected. */
export function toolsOf(ref: Pick<AnyActorRef, 'sessionId'> | undefined): ActorTools {
  const found = ref && toolsOfActors.get(ref)
  if (found) return found
  throw new JobError(
    'not-started',
    'not a started tools actor; pass the ref of an actor made from fromJobTools(), after its state has been entered',
  )
}

function serveTools<Input>(
  { self, session, state, update }: EmbeddedActor<JobToolsSnapshot, Input>,
  { registry, id, scope, personEvents, inspectLabels, ...options }: FromJobToolsOptions<Input>,
  input: Input,
): void {
  session.open({ registry, inspectLabels }, input)
  const { jobs } = session
  const saved = savedNotices.get(state.context.live)?.()
  const owner = session.createOwner(id, { scope }, saved?.ownerId)
  const ledger = new NoticeLedger(session, owner, saved)
  const notices = new ParentNotices(self, ledger, { ...options, personEvents })
  const made = createJobTools({ ...options, jobs, owner, wake: (batch) => notices.send(batch) })
  const { tools, guidance, withheld } = made
  ownersOfActors.set(self, owner)
  toolsOfActors.set(self, {
    tools,
    guidance,
    withheld,
    takeNotices: () => ledger.withLost(made.notices.take()),
  })

  const showLiveJobs = (): void => {
    const live = ledger.jobs().filter(({ finishedAt }) => finishedAt === undefined)
    savedNotices.set(live, () => ledger.save())
    update(() => ({ live }))
  }
  jobs.onChange(showLiveJobs, owner)
  showLiveJobs()
  notices.follow(made.notices, owner.signal)
}
