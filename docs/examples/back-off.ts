import { setTimeout as sleep } from 'node:timers/promises'
import { assign, createActor, fromPromise, setup, toPromise, waitFor } from 'xstate'
import { fromJob } from 'xstate-jobs'
import { shellJob } from 'xstate-jobs/shell'

const upload = setup({
  types: { context: {} as { failures: number } },
  actors: {
    upload: fromJob(() => shellJob({ command: 'echo try >> tries; [ $(wc -l < tries) -ge 3 ]' })),
    until: fromPromise<void, number>(({ input, signal }) =>
      sleep(Math.max(0, input - Date.now()), undefined, { signal }),
    ),
  },
}).createMachine({
  context: { failures: 0 },
  initial: 'uploading',
  states: {
    uploading: {
      invoke: {
        src: 'upload',
        onDone: 'uploaded',
        onError: [{ guard: ({ context }) => context.failures < 5, target: 'backingOff' }, 'failed'],
      },
    },
    backingOff: {
      entry: assign({ failures: ({ context }) => context.failures + 1 }),
      invoke: {
        src: 'until',
        input: ({ context }) => Date.now() + 100 * 2 ** context.failures,
        onDone: 'uploading',
      },
    },
    uploaded: { type: 'final' },
    failed: { type: 'final' },
  },
})

// The first host goes while it is backing off, and the second waits for what is left of the time.
const first = createActor(upload).start()
await waitFor(first, (state) => state.matches('backingOff'))
const saved = JSON.stringify(first.getPersistedSnapshot())
first.stop()

const second = createActor(upload, { snapshot: JSON.parse(saved) }).start()
await toPromise(second)
const { value, context } = second.getSnapshot()
console.log(value, 'after', context.failures, 'failures') // prints: uploaded after 2 failures
