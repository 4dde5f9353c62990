import { Context } from '@deepseek-ai/cordis'
import Loader from '@deepseek-ai/cordis-plugin-loader'
import { onTestFinished } from 'vitest'
import { addAgent, addScope } from './harness.js'

/** A harness that the Cordis loader builds from rows, with the published `dsh-tool-jobs` unless `tools` is false. */
export async function load({ config, tools = true, agents = true, name = 'xstate-jobs/dsh' } = {}) {
  const ctx = new Context()
  onTestFinished(() => ctx.fiber.dispose())
  const logged = []
  ctx.logger.exporter({
    levels: { default: 3 },
    export: ({ type, args }) => {
      if (type !== 'info') logged.push(`${type} ${String(args.at(-1))}`)
    },
  })
  await ctx.plugin(Loader)
  const { loader } = ctx
  // The loader's own import() would look for this package in node_modules. swap.test.ts runs it unaided.
  loader.internal = { import: (specifier) => import(specifier) }
  const dsh = (id) => ({ id, name: `@deepseek-ai/dsh-${id}` })
  const rows = [
    agents && dsh('agent'),
    dsh('system-prompt'),
    dsh('tools'),
    { id: 'jobs', name, config },
    tools && dsh('tool-jobs'),
  ]
  for (const row of rows.filter(Boolean)) await loader.create(row)
  await loader.await()

  let calls = 0
  return {
    ctx,
    loader,
    logged,
    get jobs() {
      return ctx.get('jobs')
    },
    addAgent: (id, parent) => addAgent(ctx, id, parent),
    addScope: (parent) => addScope(ctx, parent),
    /** Resolves when the row's plugin has unloaded. */
    unload: (id) => loader.resolve(id).fiber.dispose(),
    /** What the model reads. */
    call: async (agent, tool, input = {}) => {
      const { signal } = new AbortController()
      const call = { callId: `call-${++calls}`, name: tool, arguments: input, agent, signal }
      return textOf(await ctx.get('tools').execute(call))
    },
  }
}

export function textOf({ content }) {
  return content.map(({ text }) => text).join('')
}
