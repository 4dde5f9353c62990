import { and, assign, not, setup, stateIn } from 'xstate'
import { effect } from './effect.js'
import { copyInput } from './input.js'

export interface NoticesContext {
  /** The most wakes between two messages from a person. With 0 the owner is never woken. */
  maxWakes: number
  wakes: number
  /** Failed deliveries in a row. */
  failures: number
}

/** `owed` counts the endings that are unreported at that moment: a read may have withdrawn some. */
export type NoticesEvent =
  | { type: 'job.ended' | 'owner.busy' | 'owner.idle' | 'person.spoke' | 'hold' | 'release' | 'close' }
  | { type: 'taken' | 'due' | 'wake.delivered'; owed: number }
  | { type: 'wake.failed' }

export const defaultMaxWakes = 3
const mostFailures = 5

/** Long enough to gather endings that come together, and longer after each failure. */
export function wakeDelayMs({ failures }: NoticesContext): number {
  return failures === 0 ? 25 : 250 * 4 ** (failures - 1)
}

export const noticesEffects = {
  /** Sends `due` after `wakeDelayMs`. */
  startTimer: effect,
  clearTimer: effect,
  /** Hands the host a batch, and sends `wake.delivered` or `wake.failed`. */
  wake: effect,
}

const chart = setup({
  types: { context: {} as NoticesContext, events: {} as NoticesEvent, input: {} as { maxWakes: number } },
  actions: {
    ...noticesEffects,
    takeInput: assign(copyInput),
    restoreBudget: assign({ wakes: 0, failures: 0 }),
    spendWake: assign(({ context }) => ({ wakes: context.wakes + 1 })),
    clearFailures: assign({ failures: 0 }),
    refundWake: assign(({ context }) => ({
      wakes: Math.max(0, context.wakes - 1),
      failures: context.failures + 1,
    })),
  },
  guards: {
    nothingOwed: ({ event }) => 'owed' in event && event.owed === 0,
    withinBudget: ({ context }) => context.wakes < context.maxWakes && context.failures < mostFailures,
  },
})
  .extend({
    guards: {
      mayWake: and([stateIn({ open: { owner: 'idle', wakeups: 'allowed' } }), 'withinBudget']),
    },
  })
  .extend({ guards: { mayNotWake: not('mayWake') } })

const withdrawn = {
  guard: 'nothingOwed',
  target: 'empty',
  description: 'Every ending has been told.',
} as const

/** When one owner hears of its jobs' endings: with its next step if it is busy, by a wake if it is idle. */
export const noticesMachine = chart.createMachine({
  id: 'notices',
  description: "Decides when an owner is told of its jobs' endings.",
  context: { maxWakes: 0, wakes: 0, failures: 0 },
  entry: 'takeInput',
  initial: 'open',
  states: {
    open: {
      type: 'parallel',
      description: 'The owner can be told.',
      on: {
        'person.spoke': { actions: 'restoreBudget', description: 'The wake budget is restored.' },
        close: { target: 'closed', description: 'The owner is going.' },
      },
      states: {
        owner: {
          description: 'Whether a turn is under way.',
          initial: 'idle',
          states: {
            idle: {
              description: 'Between turns.',
              on: { 'owner.busy': { target: 'busy', description: 'A turn began.' } },
            },
            busy: {
              description: 'In a turn, whose next step takes the notices.',
              on: { 'owner.idle': { target: 'idle', description: 'The turn ended.' } },
            },
          },
        },
        wakeups: {
          description: 'Whether the host allows a wake now.',
          initial: 'allowed',
          states: {
            allowed: {
              description: 'An idle owner may be woken.',
              on: { hold: { target: 'held', description: 'The host holds wake-ups.' } },
            },
            held: {
              description: 'No wake, as while a person is being asked.',
              on: { release: { target: 'allowed', description: 'The last hold was released.' } },
            },
          },
        },
        outbox: {
          description: 'The endings that have not been told.',
          initial: 'empty',
          states: {
            empty: {
              description: 'Nothing is owed.',
              on: { 'job.ended': { target: 'waiting', description: 'A job ended unreported.' } },
            },
            waiting: {
              description: 'Notices wait for the next step, or until a wake is allowed.',
              always: { guard: 'mayWake', target: 'gathering', description: 'A wake is allowed.' },
              on: { taken: withdrawn },
            },
            gathering: {
              description: 'A wake is due shortly. Endings until then join its batch.',
              entry: 'startTimer',
              exit: 'clearTimer',
              always: { guard: 'mayNotWake', target: 'waiting', description: 'No longer allowed.' },
              on: {
                taken: withdrawn,
                due: [withdrawn, { target: 'waking', actions: 'spendWake', description: 'Time to wake.' }],
              },
            },
            waking: {
              description: 'The host is delivering a batch.',
              entry: 'wake',
              on: {
                'wake.delivered': [
                  { ...withdrawn, actions: 'clearFailures' },
                  { target: 'waiting', actions: 'clearFailures', description: 'More ended meanwhile.' },
                ],
                'wake.failed': {
                  target: 'waiting',
                  actions: 'refundWake',
                  description: 'It is tried again.',
                },
              },
            },
          },
        },
      },
    },
    closed: { type: 'final', description: 'Nobody is woken any more.' },
  },
})
