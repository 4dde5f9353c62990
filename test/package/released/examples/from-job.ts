import { assign, createActor, setup, toPromise } from 'xstate'
import { fromJob } from 'xstate-jobs'
import { shellJob } from 'xstate-jobs/shell'

const build = setup({
  types: { context: {} as { report: string } },
  actors: { shell: fromJob<{ command: string }>(({ input }) => shellJob(input)) },
}).createMachine({
  context: { report: 'too slow' },
  initial: 'building',
  states: {
    building: {
      invoke: {
        src: 'shell',
        input: { command: 'echo built' },
        onDone: {
          target: 'over',
          actions: assign(({ event: { output: result } }) => ({
            report: `${result.snapshot.status}: ${result.output.trim()}`,
          })),
        },
      },
      after: { 20_000: 'over' }, // leaving the state kills the command
    },
    over: { type: 'final' },
  },
})

const actor = createActor(build).start()
await toPromise(actor)
console.log(actor.getSnapshot().context.report) // prints: completed: built
