// Compiled against the built declarations, and never run.
import { useSelector } from '@xstate/react'
import { useSyncExternalStore } from 'react'
import {
  createActor,
  fromCallback,
  fromPromise,
  sendTo,
  setup,
  type ActorRefFrom,
  type EventFromLogic,
  type InputFrom,
  type OutputFrom,
} from 'xstate'
import {
  actorJob,
  createJobRegistry,
  fromJob,
  fromOwner,
  fromRegistry,
  ownerOf,
  registryOf,
  type JobActorEvent,
  type JobCommand,
  type JobHooks,
  type JobKind,
  type JobRegistry,
  type JobResult,
  type JobSnapshot,
  type JobStart,
  type Owner,
  type OwnerCommand,
  type OwnerEvent,
  type OwnerInput,
  type Json,
} from 'xstate-jobs'
import { exitCodeOf } from 'xstate-jobs/shell'
import { createFakeJob, createJobDoneEvent } from 'xstate-jobs/testing'
import { exactly, holds, type Same } from './same.js'

declare module 'xstate-jobs' {
  interface JobKindMap {
    deploy: 'deploy'
  }
}

declare const run: () => JobHooks

const jobs = createJobRegistry()
const job: JobStart = { kind: 'deploy', label: 'site', run }
holds<Same<JobKind, 'actor' | 'bash' | 'subagent' | 'deploy'>>()
// @ts-expect-error -- the kind was never declared
jobs.start({ kind: 'unheard-of', label: 'x', run })
// @ts-expect-error -- the check itself refuses `any`
exactly<string>()(JSON.parse(''))

const actors = {
  registry: fromRegistry(),
  owner: fromOwner(({ system }) => system.get('jobs')),
  build: fromJob(({ input }: { input: { target: string } }) => ({ ...job, label: input.target }), {
    registry: jobs,
  }),
  found: fromJob<{ jobs: JobRegistry }>(() => job, { registry: ({ input }) => input.jobs }),
  plain: fromJob(() => ({ kind: 'deploy', label: 'site', run })),
}
holds<Same<InputFrom<typeof actors.build>, { target: string }>>()
holds<Same<OutputFrom<typeof actors.build>, JobResult>>()
holds<Same<InputFrom<typeof actors.plain>, unknown>>()
holds<Same<InputFrom<typeof actors.owner>, OwnerInput | undefined>>()
holds<Same<EventFromLogic<typeof actors.owner>, OwnerCommand>>()
holds<Same<EventFromLogic<typeof actors.registry>, { type: 'close' }>>()

const chart = setup({
  types: { events: {} as OwnerEvent, children: {} as { jobs: 'registry'; owner: 'owner' } },
  actors,
})

const machine = chart.createMachine({
  invoke: [
    { id: 'jobs', systemId: 'jobs', src: 'registry' },
    { id: 'owner', src: 'owner' },
    { src: 'plain' },
    {
      src: 'build',
      input: { target: 'docs' },
      onDone: { actions: ({ event }) => exactly<JobResult>()(event.output) },
    },
  ],
  on: {
    'job.started': { actions: sendTo('owner', ({ event }) => ({ type: 'job.kill', id: event.id })) },
    'job.refused': { actions: ({ event }) => exactly<unknown>()(event.error) },
    'job.done': { actions: ({ event }) => exactly<JobSnapshot>()(event.snapshot) },
  },
})

// @ts-expect-error -- the input is missing
chart.createMachine({ invoke: { src: 'build' } })
// @ts-expect-error -- the input has the wrong type
chart.createMachine({ invoke: { src: 'build', input: { target: 1 } } })
// @ts-expect-error -- an owner's id is a string
chart.createMachine({ invoke: { id: 'owner', src: 'owner', input: { id: 1 } } })

const { children } = createActor(machine).getSnapshot()
exactly<JobRegistry>()(registryOf(children.jobs))
exactly<Owner>()(ownerOf(children.owner))
exactly<'open' | 'draining' | 'closed'>()(children.jobs!.getSnapshot().value)
children.jobs?.send({ type: 'close' })
children.owner?.send({ type: 'job.start', job })
// @ts-expect-error -- only the registry itself sends requests
children.jobs?.send({ type: 'request' })
// @ts-expect-error -- a kill needs an id or a tag
children.owner?.send({ type: 'job.kill' })
// @ts-expect-error -- an owner actor is no registry actor
registryOf(children.owner)

setup({ types: { context: {} as { ref: ActorRefFrom<typeof actors.registry> } }, actors }).createMachine({
  context: ({ spawn }) => ({ ref: spawn('registry') }),
  entry: ({ context }) => exactly<JobRegistry>()(registryOf(context.ref)),
})

children.owner?.send({ type: 'job.input', tag: 'web', text: 'q' })
holds<Same<EventFromLogic<typeof actors.build>, JobCommand>>()

interface Report {
  count: number
  at: Date
  note?: string
}
const counter = fromPromise(async ({ input }: { input: number }): Promise<Report> => ({
  count: input,
  at: new Date(),
}))
jobs.start(actorJob(counter, { label: 'count', input: 1 }))
jobs.start(
  actorJob(
    fromCallback(() => {}),
    { label: 'listen' },
  ),
)
// @ts-expect-error -- the input is missing
actorJob(counter, { label: 'count' })
// @ts-expect-error -- the input has the wrong type
actorJob(counter, { label: 'count', input: 'one' })

const inner = setup({ types: { output: {} as { ok: boolean } } }).createMachine({ output: { ok: true } })
const untyped = fromJob(() => actorJob(machine, { label: 'machine' }))
exactly<Json | undefined>()(createActor(untyped).getSnapshot().context.job?.data)

const typed = setup({
  types: { events: {} as JobActorEvent<'ready'>, children: {} as { count: 'count' } },
  actors: {
    count: fromJob(({ input }: { input: number }) => actorJob(counter, { label: 'count', input })),
    inner: fromJob(() => actorJob(inner, { label: 'inner' }), { watch: { ready: /ready/ } }),
    build: actors.build,
    stored: fromRegistry({ store: ({ input }: { input: { open(): never } }) => input.open() }),
  },
}).createMachine({
  invoke: [
    {
      id: 'count',
      src: 'count',
      input: 1,
      onDone: {
        guard: ({ event }) => exitCodeOf(event.output.snapshot) === undefined,
        actions: ({
          event: {
            output: { snapshot },
          },
        }) => {
          exactly<number>()(snapshot.data!.count)
          exactly<string>()(snapshot.data!.at)
        },
      },
    },
    {
      src: 'inner',
      onDone: { actions: ({ event }) => exactly<{ ok: boolean }>()(event.output.snapshot.data!) },
    },
  ],
  on: { 'job.matched': { actions: ({ event }) => exactly<'ready'>()(event.name) } },
})
typed.provide({ actors: { build: fromJob(() => createFakeJob({ ending: { exitCode: 1 } })) } })
typed.provide({ actors: { count: fromJob(() => createFakeJob()) } })
exactly<JobResult>()(createJobDoneEvent('build', { exitCode: 0 }).output)
registryOf(createActor(fromRegistry<string>({ store: () => null as never }), { input: 'folder' }))

exactly<string | undefined>()(
  useSelector(createActor(typed).getSnapshot().children.count, (state) => state?.context.tail),
)
const view = jobs.view()
exactly<number>()(useSelector(view, (list) => list.length))
exactly<string>()(useSyncExternalStore(view.subscribe, view.getSnapshot)[0]!.id)
