import { JobError } from '../../../actors/index.js'
import {
  callable,
  flag,
  limit,
  listOf,
  passedOn,
  passing,
  string,
  text,
  withMethod,
} from '../../options/fields.js'
import { check, optional, schemaOf, unknown } from '../../options/schema.js'
import { toolFields } from '../tools/create-job-tools.js'
import { offeredName } from './log/messages.js'
import { WritableLog } from './log/session-log.js'
import type { LogInStore } from './log/stored-log.js'
import { verdictField } from './permission.js'
import { pluginField } from './plugin-faults.js'
import type { AgentOptions, Plugin } from './plugin.js'
import { defaultPreset } from './plugins/preset.js'
import type { Session } from './session.js'
import { checkTool } from './tool.js'

const isRecord = (value: unknown): boolean =>
  typeof value === 'object' && value !== null && !('then' in value || Symbol.iterator in value)

const isRegistrySource = (jobs: unknown): boolean =>
  typeof jobs === 'function' || 'createOwner' in Object(jobs) || 'getSnapshot' in Object(jobs)

function isLog(log: unknown): boolean {
  if (typeof log === 'string') return log.trim() !== ''
  const { id, store } = Object(log) as Partial<LogInStore>
  const isStore = typeof store?.read === 'function' && typeof store.append === 'function'
  return log instanceof WritableLog || (isStore && text.safeParse(id).success)
}

const isBudget = (budget: unknown): boolean =>
  typeof budget === 'function' || (typeof budget === 'number' && budget >= 0)

export const optionsSchema = schemaOf<AgentOptions & { inspect?: unknown }>({
  // The AI SDK would send a model that is given by name to its maker's hosted gateway.
  model: withMethod('doGenerate', "a provider's model object, such as provider('name')"),
  jobs: passing('a registry, as createJobRegistry() gives', isRegistrySource),
  ...toolFields,
  ...optional({
    system: string,
    tools: passing('an object of tools by name; await it if it is a promise', isRecord),
    stream: flag,
    log: passing('a path, what openSessionLog() gives, or { id, store: { read, append } }', isLog),
    policy: passing(
      "a function, or verdicts by tool name such as { bash: 'allow' }",
      (policy) => typeof policy === 'function' || isRecord(policy),
    ),
    approve: passing(
      "a function, or 'events'",
      (approve) => approve === 'events' || typeof approve === 'function',
    ),
    onWarning: callable,
    tokenBudget: passing('a number of tokens, or a function that gives one', isBudget),
    preset: listOf('a list of plugins', pluginField),
    plugins: listOf('a list of plugins', pluginField),
    skills: listOf('a list of folders', text),
    guards: listOf('a list of functions', callable),
    subagents: listOf("a list, such as ['spawn']", passedOn),
  }),
  ...optional({ maxSteps: limit, maxParallelCalls: limit, contextTokens: limit, maxRounds: limit }),
  ...optional({ id: passedOn, settings: passedOn, inspect: passedOn, check: passedOn }),
  ...optional({ promoteDelegations: passedOn, delivery: passedOn, maxWakes: passedOn }),
})

/** Of two with one name, the later takes the place of the earlier. */
export function pluginsOf({ preset = defaultPreset, plugins = [] }: AgentOptions): Plugin[] {
  return [...new Map([...preset, ...plugins].map((plugin) => [plugin.name, plugin])).values()]
}

/** Refuses mistakes in the caller's own stack. Once the actor has started, they could only crash it. */
export function checkOptions(options: AgentOptions): void {
  optionsSchema.check(options)
  const { tools = {}, policy = {} } = options
  const declared = declaredTools(options)
  const taken = new Set(declared.map(offeredName))
  for (const [name, tool] of Object.entries(tools)) {
    const offered = offeredName(name)
    if (taken.has(offered)) {
      throw new JobError('invalid-argument', `the agent has a tool named ${offered}; rename your ${name}`)
    }
    taken.add(offered)
    checkTool(name, tool)
  }
  if (typeof policy === 'function') return
  for (const [name, verdict] of Object.entries(policy)) check(`policy for ${name}`, verdictField, verdict)
  // A rule that is misspelt would otherwise be no rule at all.
  const known = [...declared, ...Object.keys(tools), '*']
  const bare = (name: string) => name.toLowerCase().replace(/[\W_]/g, '')
  const isWrong = (name: string) =>
    !hasOwnPlugins(options) || known.some((other) => bare(other) === bare(name))
  const strangers = Object.keys(policy).filter((name) => !known.includes(name) && isWrong(name))
  if (strangers.length > 0) throw unknown('tool in the policy', strangers, known)
}

/** What tools the host's own plugins have is known only once they have loaded. */
export async function watchPolicy(session: Session): Promise<void> {
  const { options } = session
  if (!hasOwnPlugins(options) || typeof options.policy !== 'object') return
  await Promise.allSettled([session.ready])
  await session.plugins.settled()
  if (session.owner.signal.aborted) return
  const missing = Object.keys(options.policy).filter((name) => name !== '*' && !session.tools().has(name))
  const declared = missing.length > 0 ? declaredTools(options) : []
  const strangers = missing.filter((name) => !declared.includes(name))
  if (strangers.length > 0)
    session.warn(`the policy has a rule for ${strangers.join(', ')}, and no such tool has been added`)
}

const hasOwnPlugins = ({ preset, plugins }: AgentOptions): boolean => Boolean(preset ?? plugins)

const declaredTools = (options: AgentOptions): string[] =>
  pluginsOf(options).flatMap((plugin) => plugin.toolNames?.(options) ?? [])
