// A release that can be killed at any moment. Run it again and it goes on, without running any command twice.
import { once } from 'node:events'
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs'
import { createActor, fromPromise, log, setup, toPromise, type AnyActorRef } from 'xstate'
import { fromJob, fromJobs, fromRegistry, waitForJobs } from 'xstate-jobs'
import { shellJob } from 'xstate-jobs/shell'
import { openSqliteStore } from 'xstate-jobs/sqlite'

if (!existsSync('ci.sh')) {
  console.log('Run it beside a ci.sh that takes the name of a step.') // prints: Run it beside a ci.sh that takes the name of a step.
  process.exit()
}

const port = Number(process.env.PORT ?? 3000)
const shards = Array.from({ length: 25 }, (_, index) => `test ${index + 1}/25`)

const ci = (step: string) => shellJob({ command: `./ci.sh ${step}`, persist: true })
const registry = ({ system }: Pick<AnyActorRef, 'system'>) => system.get('jobs')

const release = setup({
  actors: {
    jobs: fromRegistry({ store: () => openSqliteStore('.release/jobs') }),
    step: fromJob<string>(({ input }) => ci(input), { registry }),
    steps: fromJobs<string[]>(({ input }) => input.map(ci), { registry, concurrency: 4 }),
    server: fromJob(() => ci('serve'), { registry, ready: { url: `http://127.0.0.1:${port}/` } }),
    enter: fromPromise(() => once(process.stdin, 'data').finally(() => process.stdin.destroy())),
  },
}).createMachine({
  invoke: { src: 'jobs', systemId: 'jobs' },
  on: { 'xstate.error.actor.*': { target: '.failed', actions: log(({ event }) => event.error.message) } },
  initial: 'installing',
  states: {
    installing: { invoke: { src: 'step', input: 'install', onDone: 'checking' } },
    checking: { invoke: { src: 'steps', input: ['build', 'lint', ...shards], onDone: 'serving' } },
    serving: {
      invoke: { src: 'server', onDone: 'failed' }, // leaving this state stops the server
      initial: 'starting',
      states: {
        starting: { on: { 'job.ready': 'testing' } },
        testing: { invoke: { src: 'step', input: 'e2e', onDone: '#approving' } },
      },
    },
    approving: {
      id: 'approving',
      entry: log('Press Enter to deploy.'),
      invoke: { src: 'enter', onDone: 'deploying' },
    },
    deploying: { invoke: { src: 'step', input: 'deploy', onDone: 'released' } },
    released: { type: 'final' },
    failed: { type: 'final' },
  },
})

const file = '.release/machine.json'
const actor = createActor(
  release,
  existsSync(file) ? { snapshot: JSON.parse(readFileSync(file, 'utf8')) } : {},
)

function save() {
  mkdirSync('.release', { recursive: true })
  writeFileSync(`${file}.new`, JSON.stringify(actor.getPersistedSnapshot()))
  renameSync(`${file}.new`, file)
}

save() // before the start, so that even the first command can be found again
actor.subscribe(save)
actor.start()

await toPromise(actor)
await waitForJobs(actor)
console.log(actor.getSnapshot().value)
