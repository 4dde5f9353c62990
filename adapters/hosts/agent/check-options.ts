import { createJobRegistry, JobError } from '../../../actors/index.js'
import { checkChoice, checkLimits, invalid } from '../../options/checks.js'
import { prepareCheck } from '../../producers/shell/check.js'
import { createJobTools } from '../tools/index.js'
import { offeredName } from './messages.js'
import { optionNames } from './option-names.js'
import { delegationOf, limitsOf, type AgentOptions } from './options.js'
import { WritableLog } from './session-log.js'

/** Refuses mistakes in the caller's own stack. Once the actor has started, they could only crash it. */
export function checkOptions(options: AgentOptions): void {
  checkNames('option', Object.keys(options), optionNames)
  const { model, jobs, system = '', subagents = [], check, log } = options
  // The AI SDK would send a model that is given by name to its maker's hosted gateway.
  if (typeof model?.doGenerate !== 'function') {
    throw invalid('model', "a provider's model object, such as provider('name')")
  }
  if (typeof jobs !== 'function' && !('createOwner' in Object(jobs) || 'getSnapshot' in Object(jobs))) {
    throw invalid('jobs', 'a registry, as createJobRegistry() gives')
  }
  if (typeof system !== 'string') throw invalid('system', 'some text')
  if (!Array.isArray(subagents)) throw invalid('subagents', "a list, such as ['spawn']")
  if (log !== undefined && !(typeof log === 'string' ? log.trim() : log instanceof WritableLog)) {
    throw invalid('log', 'a path, or what openSessionLog() gives')
  }
  if (check !== undefined) prepareCheck(check)
  checkLimits(limitsOf(options))
  checkPermission(options)
  checkTools(options)
}

function checkPermission({ policy = {}, approve, guards = [] }: AgentOptions): void {
  if (typeof policy !== 'function' && !isRecord(policy)) {
    throw invalid('policy', "a function, or verdicts by tool name such as { bash: 'allow' }")
  }
  for (const [name, verdict] of Object.entries(policy)) {
    checkChoice(`policy for ${name}`, verdict, ['allow', 'deny', 'ask'])
  }
  if (approve !== undefined && typeof approve !== 'function') throw invalid('approve', 'a function')
  if (!Array.isArray(guards) || guards.some((guard) => typeof guard !== 'function')) {
    throw invalid('guards', 'a list of functions')
  }
}

function checkTools(options: AgentOptions): void {
  const { tools = {}, policy = {} } = options
  if (!isRecord(tools)) throw invalid('tools', 'an object of tools by name; await it if it is a promise')
  const builtIn = [...jobToolNames(options), 'goal_report']
  const taken = new Set(builtIn)
  for (const [name, tool] of Object.entries(tools)) {
    const offered = offeredName(name)
    if (taken.has(offered)) {
      throw new JobError('invalid-argument', `the agent has a tool named ${offered}; rename your ${name}`)
    }
    taken.add(offered)
    if (!tool?.execute && tool?.type !== 'provider') throw invalid(`tool ${name}`, 'an execute function')
    checkChoice(`effect of ${name}`, tool.effect ?? 'reads', ['reads', 'controls', 'runs', 'delegates'])
  }
  if (typeof policy === 'function') return
  checkNames('tool in the policy', Object.keys(policy), [...builtIn, ...Object.keys(tools), '*'])
}

/** A rule that is misspelt would otherwise be no rule at all. */
function checkNames(what: string, names: string[], known: string[]): void {
  const unknown = names.filter((name) => !known.includes(name))
  if (unknown.length === 0) return
  throw new JobError(
    'invalid-argument',
    `unknown ${what}: ${unknown.join(', ')}; expected ${known.join(', ')}`,
  )
}

/** The job tools check their own options as they are made, so they are made once on a spare registry. */
function jobToolNames(options: AgentOptions): string[] {
  const jobs = createJobRegistry()
  try {
    const delegation = delegationOf(options, (name) => ({ name, start: () => Promise.reject() }))
    const owner = jobs.createOwner(options.id ?? 'spare')
    return Object.keys(createJobTools({ ...options, ...delegation, jobs, owner }).tools)
  } finally {
    void jobs.dispose()
  }
}

const isRecord = (value: unknown): boolean =>
  typeof value === 'object' && value !== null && !('then' in value || Symbol.iterator in value)
