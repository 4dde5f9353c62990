import type { Context } from '@deepseek-ai/cordis'
import type { Agent } from '@deepseek-ai/dsh-agent'
import type { JobStart } from '@deepseek-ai/dsh-jobs'
import { JobError, type JobHooks, type JobId, type Owner } from '../../../actors/index.js'
import type { AgentOwners } from './agent-owners.js'
import { inDshTerms } from './refusals.js'

/** Starts one of dsh's declarations. `home` is the plugin's own context. */
export function startJob(home: Context, owners: AgentOwners, job: JobStart): JobId {
  const { kind, label, outputLimitBytes, owner: agent } = job
  let owner: Owner | undefined
  let admitted = false
  const run = (): JobHooks => {
    admitted = true
    if (owner && agent) owners.tie(owner, agent)
    return withDshReasons(job.run())
  }
  try {
    if (agent) {
      const registered = home.get('agents')?.get(agent.id) === agent
      owner = registered ? owners.ownerFor(agent) : owners.staleOwnerFor(agent)
    }
    return owners.registry.start({ kind, label, outputLimitBytes, owner, run })
  } catch (error) {
    if (owner) owners.dropIfUntied(owner)
    throw admitted ? error : reworded(error, home, agent)
  }
}

/** Producers may show the reason for a cancel, so unloading gives the one that they know. */
function withDshReasons(hooks: JobHooks): JobHooks {
  const { cancel, done, readOutput } = (hooks ?? {}) as Record<keyof JobHooks, unknown>
  // The registry says what is wrong with malformed hooks.
  if (typeof cancel !== 'function' || (readOutput && typeof readOutput !== 'function')) return hooks
  const translated: JobHooks = {
    done: done as JobHooks['done'],
    cancel: (reason) => hooks.cancel(reason === 'registry disposed' ? 'jobs service disposed' : reason),
  }
  if (readOutput) translated.readOutput = () => hooks.readOutput!()
  return translated
}

/** The registry has one refusal for an owner that is stale, where dsh has two causes. */
function reworded(error: unknown, home: Context, agent: Agent | undefined): unknown {
  if (!(error instanceof JobError && error.code === 'stale-owner')) return inDshTerms(error)
  return new JobError(
    error.code,
    home.get('agents')
      ? `agent "${agent?.id}" is not the registered agent instance, or is being disposed of; start the job for a live agent`
      : 'a job with an owner requires the agent registry; add @deepseek-ai/dsh-agent to the configuration',
  )
}
