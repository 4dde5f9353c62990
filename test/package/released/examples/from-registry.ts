import { createActor, sendTo, setup, toPromise } from 'xstate'
import { fromRegistry, registryOf } from 'xstate-jobs'
import { shellJob } from 'xstate-jobs/shell'

const app = setup({
  types: { events: {} as { type: 'quit' }, children: {} as { jobs: 'registry' } },
  actors: { registry: fromRegistry({ maxConcurrentJobsPerOwner: 4 }) },
}).createMachine({
  invoke: { id: 'jobs', src: 'registry', onDone: '.over' },
  initial: 'working',
  states: {
    working: { on: { quit: 'closing' } },
    closing: { entry: sendTo('jobs', { type: 'close' }) },
    over: { type: 'final' },
  },
})

const actor = createActor(app).start()
const jobs = registryOf(actor.getSnapshot().children.jobs)
jobs.attachController('app')
const id = jobs.start(shellJob({ command: 'sleep 60' }))

actor.send({ type: 'quit' })
console.log(jobs.get(id).status) // prints: stopping
await toPromise(actor)
console.log(jobs.list().length) // prints: 0
