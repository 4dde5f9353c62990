import { choice } from '../../../options/fields.js'
import { check } from '../../../options/schema.js'
import type { SubagentProvider } from '../../../producers/subagent/provider.js'
import { bareId } from '../../tools/context.js'
import type { ConversationBook } from '../../tools/conversations.js'
import { contextFor, jobToolsSchema } from '../../tools/create-job-tools.js'
import { ownedDelegationTools } from '../../tools/delegation.js'
import { tokensIn } from '../log/usage.js'
import type { AgentSettings, InProcess, ProviderChoice } from '../options.js'
import type { AgentCommand, AgentOptions, Plugin, PluginAdditions, PluginHost } from '../plugin.js'
import type { AgentTool } from '../tool.js'
import { inProcessProvider, type Family } from './children.js'
import { inWorkspace, namesOnSpare, toolOptions, type Holder } from './workspace.js'

const key = 'delegation.conversation'

/** The tools that the options `subagents`, `workflow` and `ralph` give. */
export const delegation: Plugin = {
  name: 'delegation',
  toolNames(options) {
    const idle = (name: string): SubagentProvider => ({
      name,
      start: () => Promise.reject(),
      within: () => idle(name),
    })
    return namesOnSpare(options, (spare) => toolsFor(options, spare, idle))
  },
  setup(add, agent) {
    const { options, jobs, owner } = agent
    const family = familyOf(add, agent)
    const book = bookOf(agent)
    const provide = (name: InProcess) => inProcessProvider(name, { ...options, jobs, id: owner.id }, family)
    const tools = toolsFor(options, agent, provide, book)
    for (const [name, tool] of Object.entries(tools)) add.tool(name, tool as AgentTool)

    // These children have this agent's policy, and ask for each of their own calls. Any other has its own rules.
    add.policy(({ name, input }) => {
      const isOurs =
        name === 'job_input'
          ? family.running.has(book.get(bareId(String((input as { job_id?: string }).job_id))) ?? '')
          : options.subagents?.some((chosen) => typeof chosen === 'string' && name === `subagent_${chosen}`)
      return isOurs ? 'allow' : undefined
    })
    add.guard(({ name, input }) => {
      const inBackground =
        Object.hasOwn(tools, name) && (input as { run_in_background?: boolean }).run_in_background
      const isHeard = agent
        .plugins()
        .some(({ plugin, status }) => plugin.name === 'jobs' && status === 'active')
      return inBackground && !isHeard
        ? 'Nothing would tell you of its end; leave run_in_background out.'
        : undefined
    })
  },
}

/** `provide` gives the providers that are chosen by name. */
function toolsFor(
  options: AgentSettings,
  holder: Holder,
  provide: (name: InProcess) => SubagentProvider,
  book?: ConversationBook,
) {
  const { subagents = [], workflow, ralph } = options
  const bind = (chosen: ProviderChoice): SubagentProvider => {
    if (typeof chosen !== 'string') return chosen
    check('provider', choice(['spawn', 'fork']), chosen)
    return provide(chosen)
  }
  const all = {
    ...toolOptions(options, holder),
    subagents: subagents.map(bind),
    workflow: workflow && { ...workflow, provider: bind(workflow.provider) },
    ralph: ralph && { ...ralph, provider: bind(ralph.provider), check: inWorkspace(options, ralph.check) },
  }
  jobToolsSchema.check(all)
  return ownedDelegationTools(contextFor(all, holder.owner.signal), all, book)
}

/** A child has its parent's plugins as they come and go, asks the same person, and spends the same budget. */
function familyOf(add: PluginAdditions, agent: PluginHost): Family {
  const { approve, tokenBudget } = agent.options
  const running: Family['running'] = new Map()
  const isInherited = ({ inherited = true }: Plugin) => inherited
  const tellAll = (command: AgentCommand) => running.forEach((child) => child.send(command))
  add.on('plugin.add', (command) =>
    tellAll(isInherited(command.plugin) ? command : { type: 'plugin.remove', name: command.plugin.name }),
  )
  add.on('plugin.remove', tellAll)

  const start = (options: AgentOptions, driver: Plugin) => {
    const meter: Plugin = {
      name: 'xstate-jobs/subagent-usage',
      inherited: false,
      setup: (toChild, child) =>
        toChild.on('usage.changed', ({ usage }) =>
          agent.record({ type: 'usage', usage, by: child.owner.id }),
        ),
    }
    return agent.startChild({
      ...options,
      preset: agent
        .plugins()
        .map(({ plugin }) => plugin)
        .filter(isInherited),
      plugins: [meter, driver],
      approve: approve && agent.ask,
      onWarning: agent.warn,
      tokenBudget: tokenBudget === undefined ? undefined : (used) => tokensIn(used) + agent.tokensLeft(),
    })
  }
  return { log: agent.log, running, start }
}

/** Kept in the log, for a restart, and private, so that a fork cannot go on with its parent's children. */
function bookOf({ log, jobs, record }: PluginHost): ConversationBook {
  const known = new Map(
    log.entries.flatMap((entry) =>
      entry.type === 'data' && entry.key === key ? [entry.value as [string, string]] : [],
    ),
  )
  jobs.reserveIds(known.keys())
  return {
    get: (jobId) => known.get(jobId),
    set(jobId, id) {
      known.set(jobId, id)
      record({ type: 'data', key, value: [jobId, id], private: true })
    },
  }
}
