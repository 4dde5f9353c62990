import { createActor, sendTo, setup, toPromise } from 'xstate'
import { createJobRegistry, fromOwner, ownerOf, type OwnerEvent } from 'xstate-jobs'
import { shellJob } from 'xstate-jobs/shell'

const jobs = createJobRegistry()

const chat = setup({
  types: {
    events: {} as OwnerEvent | { type: 'run'; command: string },
    children: {} as { owner: 'owner' },
  },
  actors: { owner: fromOwner(jobs) },
}).createMachine({
  initial: 'talking',
  states: {
    talking: {
      invoke: { id: 'owner', src: 'owner', input: { id: 'chat-1' } },
      on: {
        run: {
          actions: sendTo('owner', ({ event: { command } }) => ({
            type: 'job.start',
            job: shellJob({ command }),
            tag: 'greeting',
          })),
        },
        'job.done': { target: 'over', actions: ({ event }) => console.log(event.tag, event.output.trim()) },
      },
    },
    over: { type: 'final' },
  },
})

const actor = createActor(chat).start()
actor.send({ type: 'run', command: 'echo hello' })
const owner = ownerOf(actor.getSnapshot().children.owner)
console.log(owner.id, jobs.list(owner).length) // prints: chat-1 1
await toPromise(actor) // prints: greeting hello
await jobs.dispose()
