// Compiled, never run. It exports what it infers, so each type that it meets must have a public name.
import type { Context } from '@deepseek-ai/cordis'
import { generateText, type LanguageModel } from 'ai'
import { createActor, fromPromise, setup } from 'xstate'
import {
  actorJob,
  asyncJob,
  createJobRegistry,
  fromJob,
  fromOwner,
  fromRegistry,
  JobError,
} from 'xstate-jobs'
import { createAgent, fromAgent, openSessionLog } from 'xstate-jobs/agent'
import XStateJobs from 'xstate-jobs/dsh'
import { chartJson, startInspector } from 'xstate-jobs/inspector'
import { serveMcp } from 'xstate-jobs/mcp'
import { connectRemote, startWorker } from 'xstate-jobs/remote'
import { shellJob } from 'xstate-jobs/shell'
import { openSqliteStore } from 'xstate-jobs/sqlite'
import { codexProvider, subagentJob } from 'xstate-jobs/subagent'
import { checkProducer, createFakeJob, createVirtualClock } from 'xstate-jobs/testing'
import { createDelegationTools, createJobTools } from 'xstate-jobs/tools'
import { workflowJob } from 'xstate-jobs/workflow'

declare module 'xstate-jobs' {
  interface JobKindMap {
    download: 'download'
  }
}
declare const model: Exclude<LanguageModel, string>
declare const ctx: Context

export const inspector = await startInspector()
export const remote = connectRemote({ url: 'redis://127.0.0.1' })
export const worker = await startWorker({ url: 'redis://127.0.0.1' })
export const store = openSqliteStore('state', { producers: [remote] })
export const jobs = createJobRegistry({ store, clock: createVirtualClock(), inspect: inspector.inspect })
export const detach = jobs.attachController('consumer')
export const owner = jobs.createOwner('conversation')
export const code = new JobError('closed', 'closed').code

export const provider = codexProvider({ sandbox: 'read-only' })
export const starts = [
  shellJob({ command: 'true', owner }),
  subagentJob({ provider, description: 'review', prompt: 'Review.' }),
  { ...workflowJob({ provider, script: 'return 1' }), kind: 'workflow' as const },
  asyncJob({ kind: 'download', label: 'file' }, async () => 'done'),
].map((job) => jobs.start(job))
// @ts-expect-error: a kind must be declared
asyncJob({ kind: 'upload', label: 'file' }, () => {})
export const watched = await jobs.watch('bash-1', 1000, owner, { pattern: /ready/ })
export const { status } = await createFakeJob().run().done
await checkProducer({ create: (_input, { owner }) => createFakeJob({ owner }) })

export const { tools, notices } = createJobTools({ jobs, owner })
export const delegation = createDelegationTools({ subagents: [provider] })
export const ran = await tools.bash.execute({ command: 'true' })
export const { execute } = tools.job_output
await generateText({ model, tools, prompt: 'Run the tests.' })
export const session = serveMcp({ jobs })
await ctx.plugin(XStateJobs, { inspect: true })

export const log = openSessionLog()
export const agent = createAgent({ model, jobs, log, policy: { bash: 'ask' } })
export const machine = setup({
  actors: {
    registry: fromRegistry(),
    owner: fromOwner(jobs),
    job: fromJob<{ command: string }>(({ input }) => shellJob(input)),
    agent: fromAgent({ model, jobs }),
  },
}).createMachine({ invoke: { src: 'job', input: { command: 'true' } } })
export const chart = chartJson(machine)
export const snapshots = [
  createActor(fromOwner(jobs)).getSnapshot(),
  createActor(fromJob(() => shellJob({ command: 'true' }))).getSnapshot(),
]
export const contexts = snapshots.map(({ context }) => context)
export const counting = actorJob(
  fromPromise(async () => ({ at: new Date() })),
  { label: 'now' },
)
export const asActor = fromJob(() => actorJob(machine, { label: 'machine' }))
export const listed = [jobs.view(), jobs.view().subscribe, jobs.hold('bash-1')]
export const agentSnapshot = agent.getSnapshot().context
