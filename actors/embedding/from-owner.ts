import type { ActorLogic, ActorRefFromLogic, AnyActorRef } from 'xstate'
import type { JobScope, Owner } from '../../machines/contract/owner.js'
import { JobError } from '../job-error.js'
import { OwnerSession } from './owner-session.js'
import type { OwnerCommand, OwnerInput, OwnerSnapshot } from './protocol.js'
import type { RegistrySource } from './registry-source.js'
import { sessionLogic } from './session-logic.js'

export type OwnerLogic = ActorLogic<OwnerSnapshot, OwnerCommand, OwnerInput | undefined>

const owners = new WeakMap<AnyActorRef, Owner>()

/** An owner on a shared registry, and its controller. Leaving the invoking state disposes of the owner. */
export function fromOwner(
  registry: RegistrySource<OwnerInput | undefined>,
  options: { scope?: JobScope | undefined } = {},
): OwnerLogic {
  return sessionLogic<OwnerSnapshot, OwnerCommand, OwnerInput | undefined>({
    initial: { status: 'active', output: undefined, error: undefined, context: { live: [] } },
    begin(beginning) {
      const session = new OwnerSession(registry, options, beginning)
      owners.set(beginning.self, session.tracker.owner)
      return session
    },
    persist: (state) => withLive(state, ({ job, tag }) => ({ job, tag })),
    restore: (state) => withLive(state, (entry) => ({ ...entry, tail: '' })),
  })
}

function withLive<Entry>(
  state: OwnerSnapshot,
  change: (entry: OwnerSnapshot['context']['live'][0]) => Entry,
) {
  return { ...state, context: { ...state.context, live: state.context.live.map(change) } }
}

/** The handle of an actor made from `fromOwner`, with which to read its jobs or to bind tools to it. */
export function ownerOf(ref: ActorRefFromLogic<OwnerLogic> | undefined): Owner {
  const found = ref && owners.get(ref)
  if (found) return found
  throw new JobError(
    'not-started',
    'not a started owner actor; pass the ref of an actor made from fromOwner(), after its state has been entered',
  )
}
