import type { Context } from '@deepseek-ai/cordis'
import type { Agent } from '@deepseek-ai/dsh-agent'
import type { JobStart } from '@deepseek-ai/dsh-jobs'
import { JobError, type JobHooks, type JobId, type Owner } from '../../../actors/index.js'
import type { AgentOwners } from './agent-owners.js'
import { ProducerOutput, type ProducerOutputs } from './producer-output.js'
import { inDshTerms } from './refusals.js'

/** Starts one of dsh's declarations. `home` is the plugin's own context. */
export function startJob(home: Context, owners: AgentOwners, outputs: ProducerOutputs, job: JobStart): JobId {
  const { kind, label, outputLimitBytes, owner: agent } = job
  let owner: Owner | undefined
  let admitted = false
  let output: ProducerOutput | undefined
  const run = (): JobHooks => {
    admitted = true
    if (owner && agent) owners.tie(owner, agent)
    const hooks = job.run()
    // The registry says what is wrong with malformed hooks.
    if (!isSound(hooks)) return hooks
    output = hooks.readOutput && new ProducerOutput(() => hooks.readOutput!())
    return { ...withDshReasons(hooks), ...(output && { readOutput: output.poll }) }
  }
  try {
    if (agent) {
      const registered = home.get('agents')?.get(agent.id) === agent
      owner = registered ? owners.ownerFor(agent) : owners.staleOwnerFor(agent)
    }
    const id = owners.registry.start({ kind, label, outputLimitBytes, owner, run })
    if (output) outputs.add(id, output)
    return id
  } catch (error) {
    if (owner) owners.dropIfUntied(owner)
    throw admitted ? error : reworded(error, home, agent)
  } finally {
    // `run` can outlive the job, and must not keep the producer's hooks alive.
    output = undefined
  }
}

function isSound(hooks: JobHooks): boolean {
  const { cancel, readOutput } = (hooks ?? {}) as Record<keyof JobHooks, unknown>
  return typeof cancel === 'function' && (!readOutput || typeof readOutput === 'function')
}

/** Producers may show the reason for a cancel, so unloading gives the one that they know. */
function withDshReasons(hooks: JobHooks): JobHooks {
  return {
    done: hooks.done,
    cancel: (reason) => hooks.cancel(reason === 'registry disposed' ? 'jobs service disposed' : reason),
  }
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
