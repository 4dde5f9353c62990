import type { ErrorActorEvent } from 'xstate'
import { chart, agentInput, type TurnEnding } from './agent-setup.js'

const finish = (reason: TurnEnding['reason']) => ({ type: 'finish', params: { reason, text: '' } }) as const

const onError = {
  actions: {
    type: 'finish',
    params: ({ event }: { event: ErrorActorEvent }) =>
      ({ reason: 'failed', text: '', error: event.error }) as const,
  },
  description: 'The turn fails, and the agent lives on.',
} as const

const ifMessageCame = {
  guard: 'unread',
  target: 'stepped',
  description: 'A message came meanwhile.',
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
        { guard: 'pollDue', target: 'polling', description: 'A plugin has been waiting for this.' },
      ],
    },
    polling: {
      description: 'The plugins may open a turn. It is over before `send` returns.',
      entry: [{ type: 'updateContext', params: { awaited: false } }, 'poll'],
      on: {
        polled: {
          target: 'idle',
          actions: { type: 'markUnread', params: ({ event }) => event.woken },
          description: 'If one has work, its turn opens at once.',
        },
        cancel: { target: 'idle', actions: 'obey', description: 'Its turn never opens.' },
        news: { actions: 'postpone', description: 'Listeners must find the agent idle or busy.' },
      },
    },
    busy: {
      description: 'A turn. Messages and notices join its next step.',
      entry: ['resetSteps', { type: 'beginTurn', params: ({ context }) => ({ cause: context.unread }) }],
      on: {
        cancel: {
          target: '.cancelling',
          actions: ['markRead', 'obey'],
          description: 'The request and the calls are aborted. Jobs go on.',
        },
        'turn.over': {
          target: 'idle',
          actions: { type: 'endTurn', params: ({ event }) => event.ending },
          description: 'The turn has ended.',
        },
      },
      initial: 'gathering',
      states: {
        gathering: {
          description: 'The plugins load, and add to the step.',
          invoke: {
            src: 'gather',
            input: agentInput,
            // A turn that ends here marks its input read. Otherwise that input would open another turn at once.
            onDone: [
              {
                guard: 'isSpent',
                actions: ['markRead', finish('budget')],
                description: 'No tokens are left.',
              },
              { target: 'preparing', description: 'They have.' },
            ],
            onError: { ...onError, actions: ['markRead', onError.actions] },
          },
        },
        preparing: {
          description: 'A step takes in what has come, and makes the conversation fit.',
          entry: ['countStep', 'markRead', 'beginStep'],
          invoke: {
            src: 'compact',
            input: agentInput,
            onDone: { target: 'requesting', description: 'It fits.' },
            onError,
          },
        },
        requesting: {
          description: 'The model is asked.',
          invoke: {
            src: 'request',
            input: agentInput,
            onDone: [
              { guard: 'callsTools', target: 'calling', description: 'It calls tools.' },
              { guard: 'goesOn', target: 'stepped', description: 'The provider has paused its reply.' },
              ifMessageCame,
              { target: 'concluding', description: 'It has answered.' },
            ],
            onError,
          },
        },
        concluding: {
          description: 'The plugins may ask for more.',
          invoke: {
            src: 'conclude',
            input: agentInput,
            onDone: [
              { guard: 'goesOn', target: 'stepped', description: 'One does.' },
              ifMessageCame,
              {
                actions: {
                  type: 'finish',
                  params: ({ event }) => ({ reason: 'answered', text: event.output.text ?? '' }),
                },
                description: 'The answer stands.',
              },
            ],
            onError,
          },
        },
        calling: {
          description: 'Its calls are permitted and run.',
          invoke: {
            src: 'runCalls',
            input: agentInput,
            onDone: { target: 'stepped', description: 'Every call has a result.' },
            onError,
          },
        },
        stepped: {
          description: 'Another step is due.',
          always: [
            { guard: 'stepsLeft', target: 'gathering', description: 'The next step.' },
            { target: 'capped', description: 'That was the last step allowed.' },
          ],
        },
        capped: { description: 'The step cap ends the turn.', entry: finish('step-cap') },
        cancelling: {
          description: 'The aborted calls wind down.',
          invoke: {
            src: 'awaitCalls',
            input: agentInput,
            onDone: { actions: finish('cancelled'), description: 'They have.' },
          },
        },
      },
    },
  },
})
