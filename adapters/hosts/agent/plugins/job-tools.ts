import type { Undo } from '../../../../actors/index.js'
import { attempt } from '../../../flow/attempt.js'
import { bareId } from '../../tools/context.js'
import { createJobTools, type JobTools } from '../../tools/index.js'
import { withheldWarning } from '../../tools/withheld.js'
import { jobLine } from '../../tools/wording.js'
import { jobIdsIn, lastIndexOf } from '../log/entries.js'
import type { Plugin, PluginAdditions, PluginHost } from '../plugin.js'
import type { AgentTool, ToolCall } from '../tool.js'
import { isLive, liveJobs, namesOnSpare, ownJobs, toolOptions } from './workspace.js'

/** `bash`, the job tools, and the notices of all the agent's jobs. */
export const jobTools: Plugin = {
  name: 'jobs',
  toolNames: (options) => namesOnSpare(options, (spare) => createJobTools(toolOptions(options, spare)).tools),
  setup(add, agent) {
    const made = createJobTools({
      ...toolOptions(agent.options, agent),
      wake: ({ text }) => agent.wake(text),
    })
    if (made.withheld.length > 0) agent.warn(withheldWarning(made.withheld, 'the option passEnv'))
    add.undo(async () => {
      await made.dispose()
      if (agent.isEnding()) return
      // No notice will tell the model of the jobs that have just been stopped.
      const untold = ownJobs(agent).filter((job) => !job.reported && !isLive(job))
      if (untold.length > 0)
        agent.note(`The job tools were removed.\n${untold.map((job) => jobLine(job)).join('\n')}`)
      for (const { id } of untold) agent.jobs.acknowledge(id, agent.owner)
    })
    for (const [name, tool] of Object.entries(made.tools)) add.tool(name, tool as AgentTool)
    add.prompt(made.guidance)
    add.reminder(() => liveJobs(agent))
    add.policy((call) => (call.name === 'job_kill' && isAnothers(agent, call) ? 'ask' : undefined))
    deliver(made.notices, add, agent)
    if (agent.atStart) resume(add, agent)
  },
}

function deliver(notices: JobTools['notices'], add: PluginAdditions, agent: PluginHost): void {
  const state = agent.ref.getSnapshot()
  let release: Undo | undefined = state.context.question ? notices.hold() : undefined
  if (state.matches({ open: { turn: 'busy' } })) notices.busy()
  add.on('user.message', notices.personSpoke)
  add.on('turn.started', notices.busy)
  add.on('turn.ended', notices.idle)
  add.on('approval.requested', () => (release = notices.hold()))
  add.on('approval.ended', () => release?.())
  add.beforeStep(() => {
    // Taking reports it, so it is recorded before anything can cancel the step.
    const batch = notices.take()
    if (batch) agent.note(batch.text)
  })
}

function resume(add: PluginAdditions, agent: PluginHost): void {
  const { jobs, owner, log } = agent
  // A store gave these back, so they were started with no share of this owner.
  const restored = ownJobs(agent).filter(isLive)
  add.undo(async () => {
    if (agent.isEnding()) return
    const stopping = restored.filter(({ id }) =>
      attempt(() => jobs.interrupt(id, owner, 'the plugin jobs was removed')),
    )
    await Promise.allSettled(stopping.map(({ id }) => jobs.watch(id, Number.MAX_SAFE_INTEGER, owner)))
  })

  if (log.entries.every((entry) => jobIdsIn(entry).length === 0)) return
  const text = `The session was resumed or forked. Jobs that job_list does not show are gone. ${liveJobs(agent)}`
  const waiting = log.entries.slice(lastIndexOf(log.entries, 'step'))
  if (!waiting.some((entry) => entry.type === 'input' && entry.text === text)) agent.note(text)
}

/** Every owner reaches the jobs that have none. A job out of its reach is refused by the tool. */
function isAnothers({ jobs, owner }: PluginHost, { input }: ToolCall): boolean {
  const job = attempt(() => jobs.get(bareId((input as { job_id: string }).job_id), owner))
  return job !== undefined && job.ownerSession !== owner.id
}
