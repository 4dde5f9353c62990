// What the agent's charts know, take and ask for. Whoever runs them provides the actions and the actors.
import {
  and,
  assign,
  emit,
  fromCallback,
  fromPromise,
  not,
  raise,
  setup,
  stateIn,
  type AnyActorRef,
} from 'xstate'

export interface Goal {
  objective: string
  /** The rounds that have been opened. */
  round: number
}

export type GoalStatus = 'active' | 'paused' | 'blocked' | 'completed' | 'cancelled'

export interface TurnEnding {
  reason: 'answered' | 'step-cap' | 'cancelled' | 'failed'
  /** The model's last words in a turn that it answered, and otherwise nothing. */
  text: string
  /** Why a turn failed. */
  error?: unknown
}

export interface AgentInput {
  ownerId?: string | undefined
  maxSteps: number
  maxRounds: number
  /** An unfinished goal from the log. */
  goal?: Goal | undefined
}

export interface AgentContext extends AgentInput {
  /** The steps of the current turn. */
  steps: number
  /** The log has input that no step has seen. */
  unread: boolean
}

/** What a person or a parent machine sends. */
export type AgentCommand =
  | { type: 'user.message'; text: string }
  | { type: 'goal.set'; objective: string }
  | { type: 'cancel' | 'close' | 'goal.pause' | 'goal.resume' | 'goal.cancel' }

/** What the agent emits. A parent machine is also sent `turn.ended` and `goal.changed`. */
export type AgentNews =
  | { type: 'text'; text: string }
  | { type: 'retry'; error: Error }
  | { type: 'call.started'; id: string; name: string; input: unknown }
  | { type: 'call.ended'; id: string; name: string; ok: boolean }
  | ({ type: 'turn.ended' } & TurnEnding)
  | ({ type: 'goal.changed'; status: GoalStatus; note?: string | undefined } & Goal)
  | { type: 'refused'; message: string }

export type AgentEvent =
  | AgentCommand
  | { type: 'jobs.finished' | 'person.asked' | 'person.answered' }
  | { type: 'goal.completed' | 'goal.blocked'; summary: string }
  | { type: 'turn.over'; ending: TurnEnding }
  | { type: 'news'; news: AgentNews }

export interface Reply {
  text: string
  calls: number
  /** The provider has more to do before it answers. */
  paused?: boolean
}

export type Served = { agent: AnyActorRef }

export const served = ({ self }: { self: AnyActorRef }): Served => ({ agent: self })

const awaited = <Output>() => fromPromise<Output, Served>(() => new Promise(() => {}))
const held = fromCallback<{ type: never }, Served>(() => {})
const hasText = (value: unknown): boolean => typeof value === 'string' && value.trim() !== ''

export const chart = setup({
  types: {
    context: {} as AgentContext,
    events: {} as AgentEvent,
    input: {} as AgentInput,
    emitted: {} as AgentNews,
  },
  actors: {
    owner: fromCallback<{ type: never }, { id: string | undefined }>(() => {}),
    session: held,
    holdWakeUps: held,
    compact: awaited<void>(),
    request: awaited<Reply>(),
    runCalls: awaited<void>(),
    awaitCalls: awaited<void>(),
    close: awaited<void>(),
  },
  actions: {
    finish: raise((_, ending: TurnEnding) => ({ type: 'turn.over' as const, ending })),
    announce: emit((_, news: AgentNews) => news),
    markUnread: assign({ unread: true }),
    markRead: assign({ unread: false }),
    resetSteps: assign({ steps: 0 }),
    countStep: assign({ steps: ({ context }) => context.steps + 1 }),
    setGoal: assign((_, { objective }: { objective: string }) => ({ goal: { objective, round: 0 } })),
    forgetGoal: assign({ goal: undefined }),
    countRound: assign({ goal: ({ context: { goal } }) => goal && { ...goal, round: goal.round + 1 } }),
    renewRounds: assign({
      goal: ({ context: { goal, maxRounds } }) =>
        goal && goal.round >= maxRounds ? { ...goal, round: 0 } : goal,
    }),
    recordMessage: (_args, _params: { text: string }) => {},
    beginTurn: () => {},
    beginStep: () => {},
    endTurn: (_args, _params: TurnEnding) => {},
    beginRound: () => {},
    tellParent: (_args, _params: AgentNews) => {},
    recordGoal: (_args, _params: { status: GoalStatus; note?: string }) => {},
  },
  guards: {
    hasText: ({ event }) => hasText('text' in event ? event.text : 'objective' in event && event.objective),
    unread: ({ context }) => context.unread,
    stepsLeft: ({ context }) => context.steps < context.maxSteps,
    callsTools: (_, reply: Reply) => reply.calls > 0,
    isPaused: (_, reply: Reply) => reply.paused === true,
    turnFailed: ({ event }) => event.type === 'turn.over' && event.ending.reason === 'failed',
    hasGoal: ({ context }) => context.goal !== undefined,
    roundsLeft: ({ context }) => context.goal !== undefined && context.goal.round < context.maxRounds,
  },
}).extend({
  guards: {
    roundDue: and([stateIn({ open: { goal: 'active', person: 'free' } }), 'roundsLeft']),
    roundsSpent: and([stateIn({ open: { turn: 'idle' } }), not('roundsLeft')]),
  },
})

export const refuseBlank = (type: AgentCommand['type'], field: string) =>
  ({
    actions: {
      type: 'announce',
      params: { type: 'refused', message: `${type} needs some text as its ${field}` },
    },
    description: 'Refused: there is no text.',
  }) as const
