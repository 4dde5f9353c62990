import { createJobRegistry, JobError } from '../../../actors/index.js'
import {
  callable,
  choice,
  flag,
  limit,
  listOf,
  passedOn,
  passing,
  string,
  withMethod,
} from '../../options/fields.js'
import { check, invalid, optional, schemaOf, unknown } from '../../options/schema.js'
import { prepareCheck } from '../../producers/shell/check.js'
import type { SubagentProvider } from '../../producers/subagent/provider.js'
import { jobToolsSchema, toolFields } from '../tools/create-job-tools.js'
import { createJobTools } from '../tools/index.js'
import { offeredName } from './messages.js'
import { delegationOf, type AgentOptions } from './options.js'
import { verdictField } from './permission.js'
import { WritableLog } from './session-log.js'

const isRecord = (value: unknown): boolean =>
  typeof value === 'object' && value !== null && !('then' in value || Symbol.iterator in value)

const isRegistrySource = (jobs: unknown): boolean =>
  typeof jobs === 'function' || 'createOwner' in Object(jobs) || 'getSnapshot' in Object(jobs)

const isLog = (log: unknown): boolean =>
  typeof log === 'string' ? log.trim() !== '' : log instanceof WritableLog

const schema = schemaOf<AgentOptions & { inspect?: unknown }>({
  // The AI SDK would send a model that is given by name to its maker's hosted gateway.
  model: withMethod('doGenerate', "a provider's model object, such as provider('name')"),
  jobs: passing('a registry, as createJobRegistry() gives', isRegistrySource),
  ...toolFields,
  ...optional({
    system: string,
    tools: passing('an object of tools by name; await it if it is a promise', isRecord),
    stream: flag,
    log: passing('a path, or what openSessionLog() gives', isLog),
    policy: passing(
      "a function, or verdicts by tool name such as { bash: 'allow' }",
      (policy) => typeof policy === 'function' || isRecord(policy),
    ),
    approve: callable,
    guards: listOf('a list of functions', callable),
    subagents: listOf("a list, such as ['spawn']", passedOn),
  }),
  ...optional({ maxSteps: limit, maxParallelCalls: limit, contextTokens: limit, maxRounds: limit }),
  ...optional({ id: passedOn, settings: passedOn, inspect: passedOn, check: passedOn }),
  ...optional({ promoteDelegations: passedOn, delivery: passedOn, maxWakes: passedOn }),
})

const effectField = choice(['reads', 'controls', 'runs', 'delegates'])

/** Refuses mistakes in the caller's own stack. Once the actor has started, they could only crash it. */
export function checkOptions(options: AgentOptions): void {
  schema.check(options)
  if (options.check !== undefined) prepareCheck(options.check)
  checkTools(options)
}

function checkTools(options: AgentOptions): void {
  const { tools = {}, policy = {} } = options
  const builtIn = [...jobToolNames(options), 'goal_report']
  const taken = new Set(builtIn)
  for (const [name, tool] of Object.entries(tools)) {
    const offered = offeredName(name)
    if (taken.has(offered)) {
      throw new JobError('invalid-argument', `the agent has a tool named ${offered}; rename your ${name}`)
    }
    taken.add(offered)
    if (!tool?.execute && tool?.type !== 'provider') throw invalid(`tool ${name}`, 'an execute function')
    check(`effect of ${name}`, effectField, tool.effect ?? 'reads')
  }
  if (typeof policy === 'function') return
  for (const [name, verdict] of Object.entries(policy)) check(`policy for ${name}`, verdictField, verdict)
  // A rule that is misspelt would otherwise be no rule at all.
  const known = [...builtIn, ...Object.keys(tools), '*']
  const strangers = Object.keys(policy).filter((name) => !known.includes(name))
  if (strangers.length > 0) throw unknown('tool in the policy', strangers, known)
}

/** The job tools check their own options as they are made, so they are made once on a spare registry. */
function jobToolNames(options: AgentOptions): string[] {
  const jobs = createJobRegistry()
  try {
    const spare = (name: string): SubagentProvider => ({
      name,
      start: () => Promise.reject(),
      within: () => spare(name),
    })
    const delegation = delegationOf(options, spare)
    const owner = jobs.createOwner(options.id ?? 'spare')
    return Object.keys(createJobTools(jobToolsSchema.pick({ ...options, ...delegation, jobs, owner })).tools)
  } finally {
    void jobs.dispose()
  }
}
