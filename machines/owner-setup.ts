// The context, events, guards and actions of the owner's chart, which is in owner-machine.ts.
import { assign, setup } from 'xstate'
import { effect } from './effect.js'
import { copyInput } from './input.js'

export interface OwnerContext {
  limit: number
  /** Its live jobs in the background. A promotion or a restart can take this past the limit. */
  slots: number
  /** Its live jobs in the foreground of a call. */
  foreground: number
  /** The owners below it that have yet to close, such as its shares. */
  owners: number
  /** The promises that were given to `awaitOnDispose`, and have yet to settle. */
  promises: number
}

export type OwnerChartEvent =
  | { type: `request.${'background' | 'foreground'}` }
  | { type: `job.${'inherited' | 'promoted' | 'ended'}` | 'foreground.ended' }
  | { type: `promise.${'added' | 'settled' | 'overdue'}` }
  | { type: 'owner.opened' | 'replace' | 'dispose' | 'suspend' }
  | { type: 'owner.closed'; at?: number }

export const ownerEffects = {
  /** Marks its jobs reported, since nobody will be left to hear of their endings. */
  reportJobs: effect,
  /** Sends `promise.overdue` after the registry's `stopTimeoutMs`, if it awaits any. */
  startPromiseTimer: effect,
  closeNotices: effect,
  abortSignal: effect,
  /** These two pass the event on to the owners below it. Each sends `owner.closed` when it is done. */
  disposeShares: effect,
  suspendShares: effect,
  stopJobs: effect,
  /** Sends each job `shutdown`. */
  shutDownJobs: effect,
  warnOfOrphan: effect,
  /** The effects after this one wait for a microtask, by when the last job's ending has been announced. */
  later: effect,
  eraseStoredJobs: effect,
  dropRecords: effect,
  /** From here on the handle reaches nothing. Its parent is told, and its disposal resolves. */
  leave: effect,
}

const add =
  (count: keyof OwnerContext, amount: number) =>
  ({ context }: { context: OwnerContext }) => ({ [count]: context[count] + amount })

export const chart = setup({
  types: {
    context: {} as OwnerContext,
    events: {} as OwnerChartEvent,
    input: {} as { limit: number },
    tags: {} as 'admitting' | 'open',
  },
  actions: {
    ...ownerEffects,
    takeInput: assign(copyInput),
    takeSlot: assign(add('slots', 1)),
    freeSlot: assign(add('slots', -1)),
    addForegroundJob: assign(add('foreground', 1)),
    removeForegroundJob: assign(add('foreground', -1)),
    addOwner: assign(add('owners', 1)),
    removeOwner: assign(add('owners', -1)),
    addPromise: assign(add('promises', 1)),
    removePromise: assign(add('promises', -1)),
    forgetPromises: assign({ promises: 0 }),
  },
  guards: {
    hasFreeSlot: ({ context }) => context.slots < context.limit,
    // A promotion is never refused, so this is what bounds an owner's jobs.
    isUnderTwiceTheLimit: ({ context }) => context.slots + context.foreground < 2 * context.limit,
    awaitsPromises: ({ context }) => context.promises > 0,
    isIdle: ({ context }) => context.slots + context.foreground + context.owners + context.promises === 0,
  },
})
