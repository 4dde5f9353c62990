import { assign, setup } from 'xstate'
import { effect } from './effect.js'

export interface OwnerContext {
  limit: number
  /** Its running and stopping jobs. Promotion and a restart can take this past the limit. */
  slots: number
  /** Its jobs in the foreground of a call. */
  attached: number
  /** Promises that its teardown awaits. */
  otherWork: number
}

export interface OwnerChartEvent {
  type:
    | `request.${'background' | 'foreground'}`
    | `job.${'restored' | 'promoted' | 'ended'}`
    | `work.${'added' | 'ended' | 'overdue'}`
    | 'call.ended'
    | 'replace'
    | 'dispose'
    | 'suspend'
}

export const ownerEffects = {
  /** These two answer a request. One that gets no answer is refused as `stale-owner`. */
  admit: effect,
  refuseAsFull: effect,
  /** Nobody will be left to hear of their endings. */
  reportJobs: effect,
  /** Sends `work.overdue` after the registry's `stopTimeoutMs`, if there is other work. */
  startWorkTimer: effect,
  closeNotices: effect,
  abortSignal: effect,
  killJobs: effect,
  /** Sends each job `shutdown`. */
  shutDownJobs: effect,
  warnOfOrphan: effect,
  /** What follows waits for a promise callback, by when the last job's ending has been announced. */
  later: effect,
  eraseStoredJobs: effect,
  dropRecords: effect,
  /** The handle reaches nothing from here on, its parent is told, and its disposal resolves. */
  leave: effect,
}

const chart = setup({
  types: { context: {} as OwnerContext, events: {} as OwnerChartEvent, input: {} as { limit: number } },
  actions: {
    ...ownerEffects,
    takeSlot: assign({ slots: ({ context }) => context.slots + 1 }),
    freeSlot: assign({ slots: ({ context }) => context.slots - 1 }),
    countCall: assign({ attached: ({ context }) => context.attached + 1 }),
    discountCall: assign({ attached: ({ context }) => context.attached - 1 }),
    countWork: assign({ otherWork: ({ context }) => context.otherWork + 1 }),
    discountWork: assign({ otherWork: ({ context }) => context.otherWork - 1 }),
    forgetWork: assign({ otherWork: 0 }),
  },
  guards: {
    hasFreeSlot: ({ context }) => context.slots < context.limit,
    // Promotion is never refused, so this is what bounds an owner's jobs.
    underTwiceTheLimit: ({ context }) => context.slots + context.attached < 2 * context.limit,
    hasOtherWork: ({ context }) => context.otherWork > 0,
    isIdle: ({ context }) => context.slots + context.attached + context.otherWork === 0,
  },
})

const full = { actions: 'refuseAsFull', description: 'Refused: the limit is reached.' } as const

const counting = {
  'job.ended': { actions: 'freeSlot', description: 'A slot is free.' },
  'call.ended': { actions: 'discountCall', description: 'A foreground job has gone.' },
} as const

const workEnded = { actions: 'discountWork', description: 'A promise settled.' } as const

const whileOpen = {
  ...counting,
  'job.promoted': {
    actions: ['discountCall', 'takeSlot'],
    description: 'Running work takes a slot, whether or not one is free.',
  },
  'work.added': { actions: 'countWork', description: 'Teardown will await a promise.' },
  'work.ended': workEnded,
  dispose: { target: 'draining', description: 'The owner ends for good.' },
  suspend: { target: 'suspending', description: 'The host is going, and has a store.' },
} as const

const whileEnding = {
  ...counting,
  // A promise that was given up on may settle after all.
  'work.ended': { guard: 'hasOtherWork', ...workEnded },
  'work.overdue': {
    guard: 'hasOtherWork',
    actions: ['forgetWork', 'warnOfOrphan'],
    description: 'The other work is given up on.',
  },
} as const

/** One handle of whoever starts jobs: whether it may start another, and when its teardown is over. */
export const ownerMachine = chart.createMachine({
  id: 'owner',
  description: 'Admits its jobs, and outlasts them.',
  context: ({ input }) => ({ limit: input.limit, slots: 0, attached: 0, otherWork: 0 }),
  initial: 'current',
  states: {
    current: {
      description: 'It may start jobs. A request is answered at once; nothing queues.',
      on: {
        'request.background': [
          { guard: 'hasFreeSlot', actions: ['takeSlot', 'admit'], description: 'Admitted.' },
          full,
        ],
        'request.foreground': [
          { guard: 'underTwiceTheLimit', actions: ['countCall', 'admit'], description: 'Admitted.' },
          full,
        ],
        'job.restored': { actions: 'takeSlot', description: 'An earlier host or job left it live work.' },
        replace: { target: 'replaced', description: 'A later handle has taken its id.' },
        ...whileOpen,
      },
    },
    replaced: { description: 'It keeps its jobs, and starts no more.', on: whileOpen },
    draining: {
      description: 'Its jobs are killed and awaited, and their records go.',
      entry: ['reportJobs', 'startWorkTimer', 'closeNotices', 'abortSignal', 'killJobs'],
      on: whileEnding,
      always: {
        guard: 'isIdle',
        target: 'closed',
        actions: ['later', 'eraseStoredJobs', 'dropRecords', 'leave'],
        description: 'The last job has gone.',
      },
    },
    suspending: {
      description: 'Its jobs are interrupted or let go of, and their records stay for the next host.',
      entry: ['startWorkTimer', 'closeNotices', 'abortSignal', 'shutDownJobs'],
      on: whileEnding,
      always: {
        guard: 'isIdle',
        target: 'closed',
        actions: ['later', 'dropRecords', 'leave'],
        description: 'The last job has gone, or goes on without this host.',
      },
    },
    closed: { type: 'final', description: 'Nothing of it is left in this host.' },
  },
})
