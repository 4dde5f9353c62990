import type { Agent } from '@deepseek-ai/dsh-agent'
import type { JobRegistry, Owner } from '../../../actors/index.js'
import type { Scopes } from './scopes.js'

/** The owners that share a session id. A resumed session has two until its old agent is gone. */
interface Session {
  /** The current handle, which reaches the jobs of them all. */
  caller: Owner
  readonly owners: Set<Owner>
}

/** Makes an owner for an agent at its first start, and disposes of it with the agent's scope. */
export class AgentOwners {
  readonly #sessions = new Map<string, Session>()
  readonly #agents = new WeakMap<Owner, Agent>()
  readonly #leaving = new WeakSet<Agent>()
  /** The disposer of each owner's effect in its agent's scope. */
  readonly #ties = new Map<Owner, () => unknown>()

  constructor(
    readonly registry: JobRegistry,
    readonly scopes: Scopes,
  ) {}

  agentOf(owner: Owner | undefined): Agent | undefined {
    return owner && this.#agents.get(owner)
  }

  /** In dsh, access goes by session id, whichever instance of the agent asks. */
  callerFor(agent: Agent | undefined): Owner | undefined {
    return agent && this.#sessions.get(agent.id)?.caller
  }

  /** Follow it with `tie` if the start is admitted, and with `dropIfUntied` if it throws. */
  ownerFor(agent: Agent): Owner {
    if (this.#leaving.has(agent)) return this.staleOwnerFor(agent)
    const session = this.#sessions.get(agent.id)
    if (session && this.#agents.get(session.caller) === agent) return session.caller

    const owner = this.registry.createOwner(agent.id, { scope: this.scopes.of(agent.ctx) })
    this.#agents.set(owner, agent)
    if (session) this.#retireStandIn(session)
    this.#sessions.set(agent.id, { caller: owner, owners: (session?.owners ?? new Set<Owner>()).add(owner) })
    return owner
  }

  /** An owner in the agent's scope that can start nothing, so that the registry picks the refusal. */
  staleOwnerFor(agent: Agent): Owner {
    // Under the agent's own id, it would replace the owner of the registered instance.
    const owner = this.registry.createOwner(`${agent.id} (refused)`, { scope: this.scopes.of(agent.ctx) })
    void owner.dispose()
    return owner
  }

  tie(owner: Owner, agent: Agent): void {
    if (this.#ties.has(owner)) return
    const leave = (): Promise<void> => {
      this.#ties.delete(owner)
      this.#leaving.add(agent)
      return this.#drop(owner)
    }
    this.#ties.set(
      owner,
      agent.ctx.effect(() => leave, 'xstate-jobs: owner'),
    )
  }

  dropIfUntied(owner: Owner): void {
    if (this.#agents.has(owner) && !this.#ties.has(owner)) void this.#drop(owner)
  }

  /** Takes our effects out of the agents' scopes, which may outlive the plugin. */
  async untieAll(): Promise<void> {
    this.#sessions.clear()
    await Promise.all([...this.#ties.values()].map(async (untie) => untie()))
  }

  async #drop(owner: Owner): Promise<void> {
    const session = this.#sessions.get(owner.id)
    if (session?.caller === owner) this.#appointStandIn(session)
    await owner.dispose()
    const latest = this.#sessions.get(owner.id)
    if (!latest?.owners.delete(owner) || latest.owners.size > 0) return
    this.#sessions.delete(owner.id)
    this.#retireStandIn(latest)
  }

  /** A replaced handle never becomes current again, so one without an agent or jobs takes the caller's place. */
  #appointStandIn(session: Session): void {
    if (!session.caller.signal.aborted) session.caller = this.registry.createOwner(session.caller.id)
  }

  #retireStandIn({ caller }: Session): void {
    if (!this.#agents.has(caller)) void caller.dispose()
  }
}
