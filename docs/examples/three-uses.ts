import { setTimeout as sleep } from 'node:timers/promises'
import { createActor, setup, toPromise } from 'xstate'
import { asyncJob, fromJob } from 'xstate-jobs'
import { startInspector } from 'xstate-jobs/inspector'
import { shellJob } from 'xstate-jobs/shell'
import { checkProducer } from 'xstate-jobs/testing'

const agent = setup({
  actors: { shell: fromJob<{ command: string }>(({ input }) => shellJob(input)) },
}).createMachine({
  initial: 'testing',
  states: {
    testing: {
      invoke: {
        src: 'shell',
        input: { command: 'echo 3 tests passed' },
        onDone: 'passed',
        onError: 'failed',
      },
      after: { 60_000: 'failed' }, // leaving the state kills the command
    },
    passed: { type: 'final' },
    failed: { type: 'final' },
  },
})

const { inspect, url } = await startInspector({ quiet: true }) // without `quiet`, it prints `url` on stderr
const actor = createActor(agent, { inspect }).start()
await toPromise(actor)
console.log(actor.getSnapshot().value) // prints: passed
console.log(new URL(url).hostname) // prints: 127.0.0.1

declare module 'xstate-jobs' {
  interface JobKindMap {
    nap: 'nap' // TypeScript accepts only the kinds that are declared
  }
}
const napJob = () => asyncJob({ kind: 'nap', label: 'a nap' }, ({ signal }) => sleep(10, 'awake', { signal }))
await checkProducer({ create: napJob, expectedOutput: 'awake' })
