import { chart, agentInput } from './agent-setup.js'
import { turnStates } from './turn-states.js'

const passToSession = { actions: 'obey', description: 'For the plugins and the session.' } as const

/** An agent that lives with its jobs. The conversation is in the session log, outside this context. */
export const agentMachine = chart.createMachine({
  id: 'agent',
  description: 'An agent that lives with its jobs.',
  context: ({ input }) => ({ ...input, maxSteps: 1, steps: 0, unread: false, awaited: false }),
  invoke: [
    { id: 'owner', src: 'owner' },
    { id: 'session', src: 'session', input: agentInput },
  ],
  initial: 'open',
  states: {
    open: {
      description: 'The agent takes messages.',
      on: {
        'session.opened': {
          actions: { type: 'updateContext', params: ({ event }) => ({ maxSteps: event.maxSteps }) },
          description: 'The options are known only from the start on.',
        },
        'session.failed': {
          actions: { type: 'crash', params: ({ event }) => ({ error: event.error }) },
          description: 'The log cannot be read.',
        },
        'user.message': [
          {
            guard: 'isMessage',
            actions: ['obey', { type: 'markUnread', params: 'message' }],
            description: 'A person spoke.',
          },
          { actions: 'refuseMessage', description: 'It is blank or malformed.' },
        ],
        woken: {
          actions: { type: 'markUnread', params: ({ event }) => event.cause },
          description: 'A plugin has news, such as a notice.',
        },
        'idle.awaited': {
          actions: { type: 'updateContext', params: { awaited: true } },
          description: 'A plugin has work for an idle agent.',
        },
        'person.asked': {
          actions: { type: 'updateContext', params: ({ event }) => ({ question: event.question }) },
          description: 'A call needs approval, perhaps that of a subagent. Work for an idle agent is held.',
        },
        'person.answered': {
          actions: { type: 'updateContext', params: { question: undefined } },
          description: 'The question is settled.',
        },
        'logged.goal': {
          actions: { type: 'updateContext', params: ({ event }) => ({ goal: event.goal }) },
          description: "The log's goal is shown, for a UI to select. A plugin pursues it.",
        },
        cancel: passToSession,
        'goal.*': passToSession,
        'plugin.*': passToSession,
        'approval.*': passToSession,
        news: {
          actions: [
            { type: 'announce', params: ({ event }) => event.news },
            { type: 'tellParent', params: ({ event }) => event.news },
          ],
          description: 'Passed on to listeners.',
        },
        close: { target: 'closing', description: 'The session is over.' },
      },
      initial: 'turn',
      states: {
        turn: turnStates,
      },
    },
    closing: {
      description: 'Calls, jobs and plugins are ended and awaited. The model is asked nothing.',
      invoke: {
        src: 'close',
        input: agentInput,
        onDone: { target: 'closed', description: 'All have gone.' },
      },
    },
    closed: { type: 'final', description: 'No job is left.' },
  },
})
