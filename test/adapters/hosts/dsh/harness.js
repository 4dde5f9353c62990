// Plain JavaScript, so that a benchmark can import it under node, where 'xstate-jobs/dsh' is the build.
import { Context } from '@deepseek-ai/cordis'
import AgentRegistry from '@deepseek-ai/dsh-agent'
import { bindScopeParent, createScope } from '@deepseek-ai/dsh-scope'

const implementations = {
  original: () => import('@deepseek-ai/dsh-jobs-local'),
  ours: () => import('xstate-jobs/dsh'),
}

/** Cordis with dsh's agent registry and one of the `implementations` as `ctx.jobs`. No controller is attached. */
export async function startHarness(implementation, config = {}) {
  const ctx = new Context()
  const warnings = []
  ctx.logger.warn = (...parts) => void warnings.push(parts.at(-1))
  await ctx.plugin(AgentRegistry)
  const plugin = ctx.plugin((await implementations[implementation]()).default, config)
  await plugin
  return {
    ctx,
    jobs: ctx.jobs,
    warnings,
    addScope: (parent) => addScope(ctx, parent),
    addAgent: (id, parent) => addAgent(ctx, id, parent),
    unload: () => plugin.dispose(),
    stop: () => ctx.fiber.dispose(),
  }
}

/** A dsh scope. What is registered through its `jobs` serves the agents under it. */
export function addScope(root, parent, key = {}) {
  let binding = parent && bindScopeParent(key, parent.key)
  const scope = createScope(root, key)
  const { ctx } = scope
  return {
    key,
    ctx,
    dispose: () => scope.dispose(),
    get jobs() {
      return ctx.get('jobs')
    },
    moveUnder(next) {
      if (binding) binding.rebind(next.key)
      else binding = bindScopeParent(key, next.key)
    },
  }
}

/** A scope with a registered `agent` that runs no model, and keeps what it is told in `agent.inbox`. */
export function addAgent(root, id, parent) {
  const inbox = []
  const tell = (message) => void inbox.push(message)
  const agent = { id, session: { id }, status: 'idle', inbox, followup: tell, inject: tell }
  const scope = addScope(root, parent, agent)
  agent.ctx = scope.ctx
  const unregister = root.get('agents').enter(agent)
  const { dispose } = scope
  return Object.assign(scope, { agent, unregister, dispose: () => dispose().then(unregister) })
}
