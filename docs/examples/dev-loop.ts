import { existsSync, readFileSync, renameSync, rmSync, watch, writeFileSync } from 'node:fs'
import { assign, createActor, fromCallback, log, sendTo, setup, type ErrorActorEvent } from 'xstate'
import { fromJob, fromRegistry, JobError, type JobActorEvent, type JobResult } from 'xstate-jobs'
import { exitCodeOf, shellJob } from 'xstate-jobs/shell'
import { openSqliteStore } from 'xstate-jobs/sqlite'

if (!existsSync('src')) {
  console.log('Run it beside src/ and the scripts dev, test and lint.') // prints: Run it beside src/ and the scripts dev, test and lint.
  process.exit()
}

const script = (name: string) => shellJob({ command: `npm run --silent ${name}`, persist: true })
const passed = ({ snapshot }: JobResult) => exitCodeOf(snapshot) === 0

const chart = setup({
  types: {
    context: {} as { folder: string; retried: boolean },
    input: {} as { folder: string },
    events: {} as JobActorEvent<'ready'> | ErrorActorEvent | { type: 'changed' } | { type: 'quit' },
  },
  actors: {
    registry: fromRegistry<string>({ store: ({ input }) => openSqliteStore(input) }),
    server: fromJob(() => script('dev'), {
      registry: ({ system }) => system.get('jobs'),
      watch: { ready: /listening|ready in/i },
    }),
    check: fromJob<string>(({ input }) => script(input), { registry: ({ system }) => system.get('jobs') }),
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
        onDone: [
          { guard: ({ event }) => passed(event.output), target: 'over', actions: log('tests passed') },
          {
            guard: ({ context }) => !context.retried,
            target: 'running',
            reenter: true,
            actions: [assign({ retried: true }), log('retrying the tests')],
          },
          { target: 'over', actions: log(({ event }) => `tests failed:\n${event.output.output}`) },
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
        onDone: {
          target: 'over',
          actions: log(({ event }) => (passed(event.output) ? 'lint passed' : event.output.output)),
        },
      },
    },
    over: { type: 'final' },
  },
})

const devLoop = chart.createMachine({
  id: 'dev',
  context: ({ input }) => ({ ...input, retried: false }),
  invoke: [
    {
      id: 'jobs',
      systemId: 'jobs',
      src: 'registry',
      input: ({ context }) => context.folder,
      onDone: '.over',
    },
    { src: 'changes' },
  ],
  on: {
    quit: '.closing',
    // The last host died while a job was waiting for the one before it to go.
    'xstate.error.actor.*': {
      guard: ({ event: { error } }) => error instanceof JobError && error.code === 'restored',
      target: '.serving',
    },
  },
  initial: 'serving',
  states: {
    serving: {
      invoke: { id: 'server', src: 'server', onDone: 'down' },
      on: { changed: { target: 'serving', reenter: true } }, // the new server waits until the old one has gone
      initial: 'starting',
      states: {
        starting: { on: { 'job.matched': { target: 'checking', actions: log(({ event }) => event.line) } } },
        checking: { type: 'parallel', states: { testing, linting }, onDone: 'checked' },
        checked: { entry: log('waiting for a change') },
      },
    },
    down: { entry: log('the server has ended'), on: { changed: 'serving' } },
    closing: { entry: sendTo('jobs', { type: 'close' }) },
    over: { type: 'final' },
  },
})

const saved = '.dev-loop/machine.json'
const actor = createActor(devLoop, {
  input: { folder: '.dev-loop' },
  ...(existsSync(saved) && { snapshot: JSON.parse(readFileSync(saved, 'utf8')) }),
})
actor.subscribe({
  next() {
    writeFileSync(`${saved}.new`, JSON.stringify(actor.getPersistedSnapshot()))
    renameSync(`${saved}.new`, saved)
  },
  complete: () => rmSync(saved),
})
actor.start()
process.once('SIGINT', () => actor.send({ type: 'quit' }))
