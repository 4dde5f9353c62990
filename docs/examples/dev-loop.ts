import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, watch, writeFileSync } from 'node:fs'
import { assign, createActor, fromCallback, log, setup, type AnyActorRef } from 'xstate'
import { fromJob, fromRegistry, JobFailedError, type JobActorEvent } from 'xstate-jobs'
import { shellJob } from 'xstate-jobs/shell'
import { openSqliteStore } from 'xstate-jobs/sqlite'

if (!existsSync('src')) {
  console.log('Run it beside src/ and the scripts dev, test and lint.') // prints: Run it beside src/ and the scripts dev, test and lint.
  process.exit()
}

const script = (name: string) => shellJob({ command: `npm run --silent ${name}`, persist: true })
const registry = ({ system }: Pick<AnyActorRef, 'system'>) => system.get('jobs')
const explain = (error: unknown) => (error instanceof JobFailedError ? error.output : error)

const chart = setup({
  types: {
    context: {} as { retried: boolean },
    events: {} as JobActorEvent | { type: 'changed' } | { type: 'quit' },
  },
  actors: {
    jobs: fromRegistry({ store: () => openSqliteStore('.dev-loop/jobs') }),
    server: fromJob(() => script('dev'), { registry, ready: { pattern: /listening|ready in/i } }),
    check: fromJob<string>(({ input }) => script(input), { registry }),
    changes: fromCallback(({ sendBack }) => {
      const watcher = watch('src', { recursive: true }, () => sendBack({ type: 'changed' }))
      return () => watcher.close()
    }),
  },
})

const testing = chart.createStateConfig({
  initial: 'running',
  entry: assign({ retried: false }),
  states: {
    running: {
      invoke: {
        src: 'check',
        input: 'test',
        onDone: { target: 'over', actions: log('tests passed') },
        onError: [
          {
            guard: ({ context }) => !context.retried,
            target: 'running',
            reenter: true,
            actions: [assign({ retried: true }), log('retrying the tests')],
          },
          { target: 'over', actions: log(({ event }) => explain(event.error)) },
        ],
      },
    },
    over: { type: 'final' },
  },
})

const linting = chart.createStateConfig({
  initial: 'running',
  states: {
    running: {
      invoke: {
        src: 'check',
        input: 'lint',
        onDone: { target: 'over', actions: log('lint passed') },
        onError: { target: 'over', actions: log(({ event }) => explain(event.error)) },
      },
    },
    over: { type: 'final' },
  },
})

const devLoop = chart.createMachine({
  id: 'dev',
  context: { retried: false },
  invoke: [{ src: 'jobs', systemId: 'jobs' }, { src: 'changes' }],
  on: { quit: '.over' }, // a machine that finishes stops its jobs
  initial: 'serving',
  states: {
    serving: {
      invoke: { src: 'server', onDone: 'down', onError: 'down' },
      on: { changed: { target: 'serving', reenter: true } }, // the new server waits until the old one has gone
      initial: 'starting',
      states: {
        starting: { on: { 'job.ready': { target: 'checking', actions: log('listening') } } },
        checking: { type: 'parallel', states: { testing, linting }, onDone: 'checked' },
        checked: { entry: log('waiting for a change') },
      },
    },
    down: { entry: log('the server has ended'), on: { changed: 'serving' } },
    over: { type: 'final' },
  },
})

const file = '.dev-loop/machine.json'
const actor = createActor(
  devLoop,
  existsSync(file) ? { snapshot: JSON.parse(readFileSync(file, 'utf8')) } : {},
)

function save() {
  mkdirSync('.dev-loop', { recursive: true })
  writeFileSync(`${file}.new`, JSON.stringify(actor.getPersistedSnapshot()))
  renameSync(`${file}.new`, file)
}

save()
actor.subscribe({ next: save, complete: () => rmSync(file) })
actor.start()
process.once('SIGINT', () => actor.send({ type: 'quit' }))
