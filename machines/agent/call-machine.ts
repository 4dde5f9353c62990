import { assign, fromPromise, setup } from 'xstate'

/** What a policy says of a call. With `ask`, the call runs only if it is approved. */
export type Verdict = 'allow' | 'deny' | 'ask'

/** `value` is what the tool gave, what it threw, or why the call was denied. */
export interface CallEnding {
  status: 'done' | 'failed' | 'denied' | 'cancelled'
  value?: unknown
}

export const deniedByPolicy = 'The policy does not allow it.'

const placeholder = <Output>() => fromPromise<Output>(() => new Promise(() => {}))

const outputOf = (event: object): unknown => (event as { output?: unknown }).output

const chart = setup({
  types: {
    context: {} as Partial<CallEnding>,
    events: {} as { type: 'cancel' | 'abandon' },
    output: {} as CallEnding,
  },
  actors: {
    policy: placeholder<Verdict>(),
    approve: placeholder<boolean>(),
    /** Gives the reason for refusing, if there is one. */
    guards: placeholder<string | undefined>(),
    execute: placeholder<unknown>(),
  },
  actions: { keep: assign((_, params: Partial<CallEnding>) => params) },
  guards: {
    allows: ({ event }) => outputOf(event) === 'allow',
    asks: ({ event }) => outputOf(event) === 'ask',
    approves: ({ event }) => outputOf(event) === true,
    noneObjects: ({ event }) => outputOf(event) === undefined,
  },
})

const keepResult = {
  type: 'keep',
  params: ({ event }: { event: { type: string; output?: unknown; error?: unknown } }) => ({
    value: event.error ?? event.output,
  }),
} as const

const deny = (why: string) =>
  ({ target: 'denied', actions: { type: 'keep', params: { value: why } }, description: why }) as const
const onError = { target: 'denied', actions: keepResult, description: 'A throw denies the call.' }
const on = { cancel: { target: 'cancelled', description: 'The call never runs.' } }

const final = (status: CallEnding['status'], description: string) =>
  ({ type: 'final', entry: { type: 'keep', params: { status } }, description }) as const

/** One tool call. The only way to `running` leads through the policy and the guards. */
export const callMachine = chart.createMachine({
  id: 'call',
  description: 'One tool call, from permission to result.',
  context: {},
  initial: 'deciding',
  states: {
    deciding: {
      description: 'The policy is consulted.',
      on,
      invoke: {
        src: 'policy',
        onDone: [
          { guard: 'allows', target: 'guarding', description: 'It allows.' },
          { guard: 'asks', target: 'asking', description: 'It asks.' },
          deny(deniedByPolicy),
        ],
        onError,
      },
    },
    asking: {
      description: 'A person is asked.',
      on,
      invoke: {
        src: 'approve',
        onDone: [
          { guard: 'approves', target: 'guarding', description: 'They approve.' },
          deny('It was not approved.'),
        ],
        onError,
      },
    },
    guarding: {
      description: 'The guards have the last word, and can only refuse.',
      on,
      invoke: {
        src: 'guards',
        onDone: [
          { guard: 'noneObjects', target: 'running', description: 'None objects.' },
          { target: 'denied', actions: keepResult, description: 'One refuses.' },
        ],
        onError,
      },
    },
    running: {
      description: 'The tool runs. A result that comes after a cancel still counts.',
      on: { abandon: { target: 'failed', description: 'It did not heed a cancel in time.' } },
      invoke: {
        src: 'execute',
        onDone: { target: 'done', actions: keepResult, description: 'It gave a result.' },
        onError: { target: 'failed', actions: keepResult, description: 'It threw.' },
      },
    },
    done: final('done', 'The tool gave a result.'),
    failed: final('failed', 'The tool ran, and gave no result.'),
    denied: final('denied', 'The tool did not run.'),
    cancelled: final('cancelled', 'The turn ended before the tool ran.'),
  },
  output: ({ context }) => context as CallEnding,
})
