import { chart, agentInput, type AgentEvent } from './agent-setup.js'
import { turnStates } from './turn-states.js'

const passToSession = { actions: 'obey', description: 'For the plugins and the session.' } as const

const goalIs = (status: 'active' | 'paused' | 'blocked') =>
  ({
    guard: { type: 'goalIs', params: status },
    target: `.${status}`,
    actions: {
      type: 'updateContext',
      params: ({ event }: { event: AgentEvent & { type: 'logged.goal' } }) => ({ goal: event.goal }),
    },
    description: `It is ${status}.`,
  }) as const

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
      type: 'parallel',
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
      states: {
        turn: turnStates,
        goal: {
          description: "The log's goal, for a UI to select. A plugin pursues it.",
          on: {
            'logged.goal': [
              goalIs('active'),
              goalIs('paused'),
              goalIs('blocked'),
              {
                target: '.none',
                actions: { type: 'updateContext', params: { goal: undefined } },
                description: 'It is over.',
              },
            ],
          },
          initial: 'none',
          states: {
            none: { description: 'There is no goal.' },
            active: { description: 'It opens rounds.' },
            paused: { description: 'It opens none.' },
            blocked: { description: 'It needs a person.' },
          },
        },
        person: {
          description: 'Whether a call awaits approval, also the call of a subagent.',
          initial: 'free',
          states: {
            free: {
              description: 'Nobody is being asked.',
              on: {
                'person.asked': {
                  target: 'asked',
                  actions: { type: 'updateContext', params: ({ event }) => ({ question: event.question }) },
                  description: 'A call needs approval.',
                },
              },
            },
            asked: {
              description: 'Work for an idle agent is held.',
              on: {
                'person.answered': {
                  target: 'free',
                  actions: { type: 'updateContext', params: { question: undefined } },
                  description: 'The question is settled.',
                },
              },
            },
          },
        },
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
