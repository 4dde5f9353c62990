import { chart, refuseBlank, served } from './agent-setup.js'
import { goalStates } from './goal-states.js'
import { turnStates } from './turn-states.js'

/** An agent that lives with its jobs. The conversation is in the session log, outside this context. */
export const agentMachine = chart.createMachine({
  id: 'agent',
  description: 'An agent that lives with its jobs.',
  context: ({ input }) => ({ ...input, steps: 0, unread: false }),
  invoke: [
    { id: 'owner', src: 'owner', input: ({ context }) => ({ id: context.ownerId }) },
    { id: 'session', src: 'session', input: served },
  ],
  initial: 'open',
  states: {
    open: {
      type: 'parallel',
      description: 'The agent takes messages.',
      on: {
        'user.message': [
          {
            guard: 'hasText',
            actions: [{ type: 'recordMessage', params: ({ event }) => ({ text: event.text }) }, 'markUnread'],
            description: 'A person spoke.',
          },
          refuseBlank('user.message', 'text'),
        ],
        'jobs.finished': { actions: 'markUnread', description: 'A notice wakes the agent.' },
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
        goal: goalStates,
        person: {
          description: 'Whether a call awaits approval, also the call of a subagent.',
          initial: 'free',
          states: {
            free: {
              description: 'Nobody is being asked.',
              on: { 'person.asked': { target: 'asked', description: 'A call needs approval.' } },
            },
            asked: {
              description: 'Wake-ups and rounds are held.',
              invoke: { src: 'holdWakeUps', input: served },
              on: { 'person.answered': { target: 'free', description: 'The question is settled.' } },
            },
          },
        },
      },
    },
    closing: {
      description: 'Calls and jobs are cancelled and awaited. The model is asked nothing.',
      invoke: { src: 'close', input: served, onDone: { target: 'closed', description: 'All have gone.' } },
    },
    closed: { type: 'final', description: 'No job is left.' },
  },
})
