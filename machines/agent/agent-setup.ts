// The context, events, guards and actions of the agent's chart. Whoever runs it provides the actions and the actors.
import { assign, emit, fromCallback, fromPromise, raise, setup } from 'xstate'
import type { AnyActorRef, EventObject } from 'xstate'
import type { Goal, GoalStatus } from './goal-machine.js'

/** What opened a turn: a person's message, a wake by a job or a plugin, or a round towards the goal. */
export type TurnCause = 'message' | 'wake' | 'goal'

export interface TurnEnding {
  /** Why the turn ended. `step-cap` means that it reached `maxSteps`, and `budget` that `tokenBudget` is spent. */
  reason: 'answered' | 'step-cap' | 'budget' | 'cancelled' | 'failed'
  /** The model's last words in a turn that it answered, and otherwise nothing. */
  text: string
  /** Why a turn failed. */
  error?: unknown
}

/** A call that awaits approval. */
export interface Question {
  /** The id to put in `approval.answer`. It is unique, whereas a provider may repeat a call's id. */
  id: string
  /** The id that the model gave the call. */
  callId: string
  /** The tool's name. */
  name: string
  /** The call's input. */
  input: unknown
  /** The owner id of the agent that calls, which may be a subagent. */
  agentId: string
  /** Set if only a person can allow the call, as when it leaves the sandbox. Show it to them whole. */
  question?: string
}

/** The `context` of an agent's snapshot. A UI can show its `goal` and its `question`. */
export interface AgentContext {
  /** The agent's input, from which a restored agent makes its options. `lost` says that it was not plain JSON. */
  origin?: { input?: unknown; lost?: true } | undefined
  /** The most steps in one turn. */
  maxSteps: number
  /** The steps of the current turn. */
  steps: number
  /** The log has input that no step has seen, and this is where it came from. */
  unread: TurnCause | false
  /** A plugin is waiting for the agent to be idle. */
  awaited: boolean
  /** The current goal, until it is completed or cancelled. */
  goal?: (Goal & { status: GoalStatus }) | undefined
  /** The call that is waiting for approval, if there is one. */
  question?: Question | undefined
}

export type AgentEvent =
  | { type: 'user.message'; text?: string }
  | { type: 'cancel' | 'close' | `${'goal' | 'plugin' | 'approval'}.${string}` }
  | { type: 'session.opened'; maxSteps: number }
  | { type: 'session.failed'; error: unknown }
  | { type: 'woken'; cause: TurnCause }
  | { type: 'idle.awaited' | 'person.answered' }
  | { type: 'polled'; woken: TurnCause | false }
  | { type: 'person.asked'; question: Question }
  | { type: 'logged.goal'; goal: AgentContext['goal'] }
  | { type: 'turn.over'; ending: TurnEnding }
  | { type: 'news'; news: EventObject }

/** The output of the actors that a turn invokes, by which the chart chooses its next state. */
export interface Progress {
  /** The model's words. */
  text?: string
  /** It has called tools. */
  calls?: boolean
  /** The provider or a plugin has more to do before the turn may end. */
  goesOn?: boolean
  /** No tokens are left. */
  spent?: boolean
}

/** The input of each actor that the chart invokes. */
export type AgentInput = { agent: AnyActorRef }

export const agentInput = ({ self }: { self: AnyActorRef }): AgentInput => ({ agent: self })

/** An actor that never finishes, in place of the one that the host provides. */
const placeholder = <Output>() => fromPromise<Output, AgentInput>(() => new Promise(() => {}))
const progressIn = (event: object): Progress => (event as { output: Progress }).output

export const chart = setup({
  types: {
    context: {} as AgentContext,
    events: {} as AgentEvent,
    input: {} as Pick<AgentContext, 'origin'> | undefined,
    emitted: {} as EventObject,
  },
  actors: {
    owner: fromCallback(() => {}),
    session: fromCallback<{ type: never }, AgentInput>(() => {}),
    gather: placeholder<Progress>(),
    compact: placeholder<void>(),
    request: placeholder<Progress>(),
    runCalls: placeholder<void>(),
    conclude: placeholder<Progress>(),
    awaitCalls: placeholder<void>(),
    close: placeholder<void>(),
  },
  actions: {
    finish: raise((_, ending: TurnEnding) => ({ type: 'turn.over' as const, ending })),
    announce: emit((_, news: EventObject) => news),
    updateContext: assign((_, facts: Partial<AgentContext>) => facts),
    // A person's message counts before any other cause.
    markUnread: assign(({ context }, cause: TurnCause | false) => ({
      unread: cause === 'message' ? cause : context.unread || cause,
    })),
    markRead: assign({ unread: false }),
    resetSteps: assign({ steps: 0 }),
    countStep: assign({ steps: ({ context }) => context.steps + 1 }),
    obey: () => {},
    refuseMessage: () => {},
    poll: () => {},
    postpone: () => {},
    beginTurn: (_args, _params: { cause: TurnCause | false }) => {},
    beginStep: () => {},
    endTurn: (_args, _params: TurnEnding) => {},
    tellParent: (_args, _params: EventObject) => {},
    crash: (_args, _params: { error: unknown }) => {},
  },
  guards: {
    isMessage: ({ event }) => 'text' in event && Boolean(event.text?.trim()),
    unread: ({ context }) => context.unread !== false,
    pollDue: ({ context }) => context.awaited && !context.question,
    stepsLeft: ({ context }) => context.steps < context.maxSteps,
    isSpent: ({ event }) => progressIn(event).spent === true,
    callsTools: ({ event }) => progressIn(event).calls === true,
    goesOn: ({ event }) => progressIn(event).goesOn === true,
  },
})
