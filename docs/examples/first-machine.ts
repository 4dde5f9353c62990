import { createActor, log, setup } from 'xstate'
import { fromJob } from 'xstate-jobs'
import { shellJob } from 'xstate-jobs/shell'

const machine = setup({
  actors: { tests: fromJob(() => shellJob({ command: 'echo 3 tests passed' })) },
}).createMachine({
  initial: 'testing',
  states: {
    testing: {
      invoke: { src: 'tests', onDone: 'passed', onError: 'failed' },
      after: { 60_000: 'failed' }, // leaving the state kills the command
    },
    passed: { type: 'final', entry: log('passed') }, // prints: passed
    failed: { type: 'final' },
  },
})

createActor(machine).start()
