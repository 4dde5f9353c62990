// Compiled against the built declarations, and never run.
import { setup, type InputFrom, type OutputFrom } from 'xstate'
import { asyncJob, fromJob, fromJobs, fromRegistry, JobFailedError } from 'xstate-jobs'
import type { FromJobOptions, FromJobsOptions, FromRegistryOptions } from 'xstate-jobs'
import type { JobActorEvent, JobLogic, JobResult, JobsLogic, Json, RegistrySource } from 'xstate-jobs'
import { shellJob, type CapturedData } from 'xstate-jobs/shell'
import { createFakeJob } from 'xstate-jobs/testing'
import { exactly, holds, type Same } from './same.js'

interface Site {
  port: number
}
interface Report {
  pages: number
  at: Date
}
declare const report: Report
const job = shellJob({ command: 'serve' })
const watch = { up: /listening/, down: 'closed' }

const actors = {
  inline: fromJob(() => job, { watch: { up: /listening/, down: 'closed' } }),
  annotated: fromJob(({ input }: { input: Site }) => shellJob({ file: 'serve', args: [`${input.port}`] }), {
    watch: ({ input }) => ({ up: `on ${input.port}`, down: 'closed' }),
    ready: ({ input }) => ({ port: input.port }),
    key: ({ input }) => `serve ${input.port}`,
  }),
  explicit: fromJob<Site, Json, 'up' | 'down'>(() => job, { watch }),
  version: fromJob(() => shellJob({ file: 'git', args: ['describe'], captureStdout: true })),
  lenient: fromJob(() => shellJob({ command: 'git describe', captureStdout: true }), { reject: false }),
  crawl: fromJob(() => asyncJob({ kind: 'actor', label: 'crawl' }, async () => ({ data: report }))),
  quiet: fromJob(() => asyncJob({ kind: 'actor', label: 'quiet' }, async () => 'done')),
  shards: fromJobs(
    ({ input }: { input: string[] }) => input.map((file) => shellJob({ file, captureStdout: true })),
    { concurrency: ({ input }) => input.length, key: 'shards' },
  ),
}

type Names<Event> = Event extends { type: 'job.matched'; name: infer Name } ? Name : never
holds<Same<Names<JobActorEvent<typeof actors.inline>>, 'up' | 'down'>>()
holds<Same<Names<JobActorEvent<typeof actors.annotated>>, 'up' | 'down'>>()
holds<Same<Names<JobActorEvent<typeof actors.explicit>>, 'up' | 'down'>>()
holds<Same<InputFrom<typeof actors.annotated>, Site>>()
holds<Same<InputFrom<typeof actors.shards>, string[]>>()
holds<Same<OutputFrom<typeof actors.quiet>, JobResult>>()
holds<Same<OutputFrom<typeof actors.shards>, JobResult<CapturedData>[]>>()

// TypeScript infers no type argument once one is given. The names are then given to the event's type.
const partly = fromJob<Site>(({ input }) => shellJob({ command: `serve ${input.port}` }), { watch })
holds<Same<Names<JobActorEvent<typeof partly>>, string>>()
holds<Same<Names<JobActorEvent<keyof typeof watch>>, 'up' | 'down'>>()

const machine = setup({
  types: { events: {} as JobActorEvent<typeof actors.annotated> },
  actors,
}).createMachine({
  invoke: [
    { src: 'annotated', input: { port: 3000 } },
    {
      src: 'version',
      onDone: { actions: ({ event }) => exactly<string>()(event.output.snapshot.data.stdout) },
    },
    {
      src: 'lenient',
      // @ts-expect-error -- a job that was lost has no data
      onDone: { actions: ({ event }) => event.output.snapshot.data.stdout },
    },
    {
      src: 'crawl',
      onDone: {
        actions: ({ event }) => exactly<{ pages: number; at: string }>()(event.output.snapshot.data!),
      },
      onError: {
        actions: ({ event: { error } }) => error instanceof JobFailedError && exactly<string>()(error.output),
      },
    },
  ],
  on: {
    'job.ready': { actions: ({ event }) => exactly<string>()(event.from) },
    'job.matched': [
      { guard: ({ event }) => event.name === 'up' },
      // @ts-expect-error -- the name is misspelt
      { guard: ({ event }) => event.name === 'upp' },
    ],
  },
})
machine.provide({ actors: { version: fromJob(() => createFakeJob<CapturedData>()) } })

// @ts-expect-error -- the name is misspelt
fromJob<Site, Json, 'up'>(() => job, { watch: { upp: 'listening' } })
// @ts-expect-error -- a port is a number
fromJob(() => job, { ready: { port: '3000' } })
// @ts-expect-error -- a key is a string
fromJob(() => job, { key: 1 })
// @ts-expect-error -- only one job can be watched
fromJobs(() => [job], { watch })
// @ts-expect-error -- it is either a command or a program
shellJob({ command: 'ls', file: 'ls' })
// @ts-expect-error -- a command has no arguments
shellJob({ command: 'ls', args: ['-l'] })

// The types in the reference's signatures can be named as they stand there.
declare const options: { job: FromJobOptions; jobs: FromJobsOptions; registry: FromRegistryOptions }
declare const registry: RegistrySource
fromJob(() => job, { ...options.job, registry }) satisfies JobLogic
fromJobs(() => [job], options.jobs) satisfies JobsLogic
fromRegistry(options.registry)
