import { assign, setup } from 'xstate'

export interface Goal {
  objective: string
  /** The rounds that have been opened. */
  round: number
}

export type GoalStatus = 'active' | 'paused' | 'blocked' | 'completed' | 'cancelled'

export interface GoalContext {
  maxRounds: number
  goal?: Goal | undefined
}

export type GoalCommand =
  { type: 'goal.set'; objective: string } | { type: 'goal.pause' | 'goal.resume' | 'goal.cancel' }

type GoalEvent =
  | GoalCommand
  | { type: 'goal.completed' | 'goal.blocked'; summary: string }
  /** The goal is paused by something other than a command, such as a failed turn. */
  | { type: 'interrupted'; why: string }
  | { type: 'idle' }

const chart = setup({
  types: { context: {} as GoalContext, input: {} as GoalContext, events: {} as GoalEvent },
  actions: {
    setGoal: assign((_, { objective }: { objective: string }) => ({ goal: { objective, round: 0 } })),
    forgetGoal: assign({ goal: undefined }),
    countRound: assign({ goal: ({ context: { goal } }) => goal && { ...goal, round: goal.round + 1 } }),
    renewRounds: assign({
      goal: ({ context: { goal, maxRounds } }) =>
        goal && goal.round >= maxRounds ? { ...goal, round: 0 } : goal,
    }),
    recordGoal: (_args, _params: { status: GoalStatus; note?: string }) => {},
    beginRound: () => {},
    awaitIdle: () => {},
    refuseBlank: () => {},
  },
  guards: {
    hasText: ({ event }) =>
      'objective' in event && typeof event.objective === 'string' && event.objective.trim() !== '',
    hasGoal: ({ context }) => context.goal !== undefined,
    roundsLeft: ({ context }) => context.goal!.round < context.maxRounds,
  },
})

const record = (status: GoalStatus, note?: string) =>
  ({ type: 'recordGoal', params: { status, ...(note && { note }) } }) as const

const recordReport = (status: GoalStatus) =>
  ({
    type: 'recordGoal',
    params: ({ event }: { event: { summary: string } }) => ({ status, note: event.summary }),
  }) as const

const pause = (why: string) =>
  ({ target: 'paused', actions: record('paused', why), description: why }) as const

const cancel = {
  target: 'none',
  actions: [record('cancelled'), 'forgetGoal'],
  description: 'The goal is dropped.',
} as const

const waiting = {
  'goal.resume': {
    target: 'active',
    actions: ['renewRounds', record('active')],
    description: 'Told to go on.',
  },
  'goal.cancel': cancel,
} as const

/** One objective at a time. Only a command leads to `active`, so a resumed or forked session waits for one. */
export const goalMachine = chart.createMachine({
  id: 'goal',
  context: ({ input }) => input,
  description: 'Whether an idle agent goes on by itself.',
  on: {
    'goal.set': [
      {
        guard: 'hasText',
        target: '.active',
        actions: [
          { type: 'setGoal', params: ({ event }) => ({ objective: event.objective }) },
          record('active'),
        ],
        description: 'A new objective replaces any other.',
      },
      { actions: 'refuseBlank', description: 'Refused: there is no text.' },
    ],
  },
  initial: 'none',
  states: {
    none: {
      description: 'There is no goal.',
      always: { guard: 'hasGoal', target: 'paused', description: 'The log holds an unfinished goal.' },
    },
    active: {
      description: 'A round opens whenever the agent is idle.',
      entry: 'awaitIdle',
      on: {
        idle: [
          {
            guard: 'roundsLeft',
            actions: ['countRound', 'beginRound', 'awaitIdle'],
            description: 'A round opens.',
          },
          pause('The round cap was reached.'),
        ],
        'goal.completed': {
          target: 'none',
          actions: [recordReport('completed'), 'forgetGoal'],
          description: 'The model says so, and the check has passed.',
        },
        'goal.blocked': {
          target: 'blocked',
          actions: recordReport('blocked'),
          description: 'The model cannot go on.',
        },
        'goal.pause': pause('A person paused it.'),
        'goal.cancel': cancel,
        interrupted: {
          target: 'paused',
          actions: { type: 'recordGoal', params: ({ event }) => ({ status: 'paused', note: event.why }) },
          description: 'A turn was cancelled or failed, or the tokens are spent.',
        },
      },
    },
    paused: { description: 'It is remembered, and opens no round.', on: waiting },
    blocked: { description: 'It needs a person.', on: waiting },
  },
})
