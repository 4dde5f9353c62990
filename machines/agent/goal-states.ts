import { chart, refuseBlank, type GoalStatus } from './agent-setup.js'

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
export const goalStates = chart.createStateConfig({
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
      refuseBlank('goal.set', 'objective'),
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
      always: { guard: 'roundsSpent', ...pause('The round cap was reached.') },
      on: {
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
        cancel: pause('The turn was cancelled.'),
        'turn.over': { guard: 'turnFailed', ...pause('The turn failed.') },
      },
    },
    paused: { description: 'It is remembered, and opens no round.', on: waiting },
    blocked: { description: 'It needs a person.', on: waiting },
  },
})
