import type { Context } from '@deepseek-ai/cordis'
import type { Agent } from '@deepseek-ai/dsh-agent'
import type * as Dsh from '@deepseek-ai/dsh-jobs'
import { createJobRegistry, type JobRegistry, type JobScope, type StopResult } from '../../../actors/index.js'
import { AgentOwners } from './agent-owners.js'
import { readConfig, type DshJobsConfig } from './config.js'
import { Inspection } from './inspection.js'
import { cordis, dshJobs } from './peers.js'
import { ProducerOutputs } from './producer-output.js'
import { inDshTerms, refusingInDshTerms } from './refusals.js'
import { Scopes } from './scopes.js'
import { startJob } from './start-job.js'

/** The plugin for DeepSeek Harness that serves `ctx.jobs`, in place of `@deepseek-ai/dsh-jobs-local`. */
export class XStateJobs extends dshJobs.JobRegistry {
  /** The registry behind `ctx.jobs`. The plugin disposes of it. */
  readonly registry: JobRegistry
  // Cordis calls methods on a proxy, where `#private` fields throw and `this.ctx` is the caller's context.
  private readonly home: Context
  private readonly owners: AgentOwners
  private readonly outputs: ProducerOutputs
  private readonly inspection: Inspection | undefined

  constructor(ctx: Context, config?: DshJobsConfig | null) {
    const warn = (message: string) => ctx.logger.warn('jobs: %s', message)
    const { options, inspector } = readConfig(config, warn)
    const inspection = inspector && new Inspection(inspector, warn)
    const registry = createJobRegistry({ inspect: inspection?.inspect, ...options, onWarning: warn })
    super(ctx)
    this.registry = registry
    this.home = ctx
    this.owners = new AgentOwners(registry, new Scopes(registry))
    this.outputs = new ProducerOutputs(registry)
    this.inspection = inspection
    const unload = async (): Promise<void> => {
      await registry.dispose()
      await this.owners.untieAll()
      await inspection?.close()
    }
    ctx.effect(() => unload, 'xstate-jobs: registry')
  }

  /** Cordis awaits this before it offers `ctx.jobs`, and before it unloads the plugin. */
  [cordis.Service.init](): Promise<void> | undefined {
    return this.inspection?.open()
  }

  /** The inspector's address, if it is running. Whoever has it can read and stop every agent's jobs. */
  get inspectorUrl(): string | undefined {
    return this.inspection?.url
  }

  start(job: Dsh.JobStart): Dsh.JobId {
    return startJob(this.home, this.owners, this.outputs, job) as Dsh.JobId
  }

  list(caller?: Agent): Dsh.JobSnapshot[] {
    return this.registry.list(this.owners.callerFor(caller)) as Dsh.JobSnapshot[]
  }

  get(id: Dsh.JobId, caller?: Agent): Dsh.JobSnapshot {
    return refusingInDshTerms(() => this.registry.get(id, this.owners.callerFor(caller))) as Dsh.JobSnapshot
  }

  read(id: Dsh.JobId, caller?: Agent): Dsh.JobRead {
    const { text, snapshot } = refusingInDshTerms(() => this.outputs.read(id, this.owners.callerFor(caller)))
    return { text, snapshot: snapshot as Dsh.JobSnapshot }
  }

  kill(id: Dsh.JobId, caller?: Agent, reason?: string): StopResult {
    return refusingInDshTerms(() => this.registry.kill(id, this.owners.callerFor(caller), reason))
  }

  wait(id: Dsh.JobId, timeoutMs: number, caller?: Agent, signal?: AbortSignal): Promise<Dsh.JobSnapshot> {
    return this.registry
      .wait(id, timeoutMs, this.owners.callerFor(caller), signal)
      .catch((error: unknown) => {
        throw inDshTerms(error)
      }) as Promise<Dsh.JobSnapshot>
  }

  onJobDone(listener: Dsh.JobDoneListener): () => void {
    const { ctx, owners } = this
    return register(ctx, owners, 'jobs.onJobDone()', (scope) =>
      scope.onJobDone((snapshot, owner) => listener(snapshot as Dsh.JobSnapshot, owners.agentOf(owner))),
    )
  }

  onJobsChanged(listener: Dsh.JobsChangedListener): () => void {
    const { ctx, owners } = this
    return register(ctx, owners, 'jobs.onJobsChanged()', (scope) =>
      scope.onJobsChanged((owner) => listener(owners.agentOf(owner))),
    )
  }

  attachController(name: string): () => void {
    return register(this.ctx, this.owners, 'jobs.attachController()', (scope) => scope.attachController(name))
  }
}

/** Registers in the caller's scope, for as long as the caller's fiber lives. */
function register(
  caller: Context,
  { registry, scopes }: AgentOwners,
  label: string,
  add: (scope: Omit<JobScope, 'dispose'>) => () => void,
): () => void {
  const undo = caller.effect(() => add(scopes.of(caller) ?? registry), label)
  return () => void undo()
}
