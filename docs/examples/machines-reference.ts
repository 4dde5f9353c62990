import { createActor, fromPromise, setup, toPromise, type ErrorActorEvent } from 'xstate'
import {
  actorJob,
  createJobRegistry,
  fromJob,
  fromJobs,
  fromOwner,
  fromRegistry,
  JobFailedError,
  ownerOf,
  registryOf,
  waitForJobs,
  type JobActorEvent,
} from 'xstate-jobs'
import { shellJob } from 'xstate-jobs/shell'

const greet = fromJob(({ input }: { input: string }) => shellJob({ command: `echo ${input}` }))
const { output } = await toPromise(createActor(greet, { input: 'hello' }).start())
console.log(output.trim()) // prints: hello

const shards = fromJobs(() => [1, 2, 3].map((shard) => shellJob({ command: `echo ${shard}` })), {
  concurrency: 2,
})
const results = await toPromise(createActor(shards).start())
console.log(results.map((result) => result.output.trim()).join()) // prints: 1,2,3

try {
  await toPromise(createActor(fromJob(() => shellJob({ command: 'exit 3' }))).start())
} catch (error) {
  if (error instanceof JobFailedError) console.log(error.snapshot.detail) // prints: exit code: 3
}

const jobs = createJobRegistry()
const chat = createActor(fromOwner(jobs), { input: { id: 'chat-1' } }).start()
chat.send({ type: 'job.start', job: shellJob({ command: 'sleep 60' }), tag: 'server' })
console.log(jobs.list(ownerOf(chat))[0]?.label) // prints: sleep 60

const server = createActor(fromJob(() => shellJob({ command: 'sleep 60' }))).start()
server.stop()
await waitForJobs(server)

const build = createActor(fromJob(() => shellJob({ command: 'echo built' }), { registry: jobs })).start()
const { id, ownerSession } = build.getSnapshot().context.job!
const owner = jobs.owners().find((each) => each.id === ownerSession)
for await (const page of jobs.follow(id, owner)) process.stdout.write(page.text) // prints: built

chat.stop()
await jobs.dispose()

const registry = createActor(fromRegistry({ maxConcurrentJobsPerOwner: 4 })).start()
console.log(registryOf(registry).maxConcurrentJobsPerOwner) // prints: 4
registry.send({ type: 'close' })
await toPromise(registry)

const double = fromPromise(async ({ input }: { input: number }) => input * 2)
const doubling = fromJob(() => actorJob(double, { label: 'double it', input: 21 }))
console.log((await toPromise(createActor(doubling).start())).snapshot.data) // prints: 42

const lint = fromJob(() => shellJob({ command: 'echo no problems' }), { watch: { line: /^/ } })

const linting = setup({
  types: { events: {} as JobActorEvent<typeof lint> | ErrorActorEvent },
  actors: { lint },
}).createMachine({
  invoke: { id: 'lint', src: 'lint' },
  on: {
    'job.matched': { actions: ({ event }) => console.log(event.from, event.line) }, // prints: lint no problems
    'xstate.error.actor.*': { actions: ({ event }) => console.error(event.error) },
  },
})
createActor(linting).start()
