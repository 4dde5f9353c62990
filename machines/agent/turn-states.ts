import type { ErrorActorEvent } from 'xstate'
import { chart, served, type TurnEnding } from './agent-setup.js'

const finish = (reason: TurnEnding['reason']) => ({ type: 'finish', params: { reason, text: '' } }) as const

const onError = {
  actions: {
    type: 'finish',
    params: ({ event }: { event: ErrorActorEvent }) =>
      ({ reason: 'failed', text: '', error: event.error }) as const,
  },
  description: 'The turn fails, and the agent lives on.',
} as const

/** A step is one model request and its tool calls. A turn is the steps until nothing more is due. */
export const turnStates = chart.createStateConfig({
  description: 'What the agent is doing.',
  initial: 'idle',
  states: {
    idle: {
      description: 'Nothing is due.',
      always: [
        { guard: 'unread', target: 'busy', description: 'A message or a notice has come.' },
        {
          guard: 'roundDue',
          target: 'busy',
          actions: ['countRound', 'beginRound'],
          description: 'The goal opens a round.',
        },
      ],
    },
    busy: {
      description: 'A turn. Messages and notices join its next step.',
      entry: ['resetSteps', 'beginTurn'],
      on: {
        cancel: {
          target: '.cancelling',
          actions: 'markRead',
          description: 'The request and the calls are aborted. Jobs go on.',
        },
        'turn.over': {
          target: 'idle',
          actions: { type: 'endTurn', params: ({ event }) => event.ending },
          description: 'The turn has ended.',
        },
      },
      initial: 'preparing',
      states: {
        preparing: {
          description: 'A step takes in what has come, and makes the conversation fit.',
          entry: ['countStep', 'markRead', 'beginStep'],
          invoke: {
            src: 'compact',
            input: served,
            onDone: { target: 'requesting', description: 'It fits.' },
            onError,
          },
        },
        requesting: {
          description: 'The model is asked.',
          invoke: {
            src: 'request',
            input: served,
            onDone: [
              {
                guard: { type: 'callsTools', params: ({ event }) => event.output },
                target: 'calling',
                description: 'It calls tools.',
              },
              {
                guard: { type: 'isPaused', params: ({ event }) => event.output },
                target: 'stepped',
                description: 'The provider has paused its reply.',
              },
              { guard: 'unread', target: 'stepped', description: 'A message came meanwhile.' },
              {
                actions: {
                  type: 'finish',
                  params: ({ event }) => ({ reason: 'answered', text: event.output.text }),
                },
                description: 'It has answered.',
              },
            ],
            onError,
          },
        },
        calling: {
          description: 'Its calls are permitted and run.',
          invoke: {
            src: 'runCalls',
            input: served,
            onDone: { target: 'stepped', description: 'Every call has a result.' },
            onError,
          },
        },
        stepped: {
          description: 'Another step is due.',
          always: [
            { guard: 'stepsLeft', target: 'preparing', description: 'The next step.' },
            { target: 'capped', description: 'That was the last step allowed.' },
          ],
        },
        capped: { description: 'The step cap ends the turn.', entry: finish('step-cap') },
        cancelling: {
          description: 'The aborted calls wind down.',
          invoke: {
            src: 'awaitCalls',
            input: served,
            onDone: { actions: finish('cancelled'), description: 'They have.' },
          },
        },
      },
    },
  },
})
