import type { CallSettings, generateText, LanguageModel, ToolSet } from 'ai'
import type { RegistrySource } from '../../../actors/index.js'
import type { Verdict } from '../../../machines/agent/call-machine.js'
import { choice as oneOf } from '../../options/fields.js'
import { check as checkValue } from '../../options/schema.js'
import { optionsOf, type Check } from '../../producers/shell/check.js'
import type { SubagentProvider } from '../../producers/subagent/provider.js'
import type { JobTool, JobToolsOptions } from '../tools/index.js'
import type { SessionLog } from './session-log.js'

/** Any AI SDK tool. With `effect: 'reads'` it may run beside other calls, and with `effect: 'runs'` it asks. */
export type AgentTool = ToolSet[string] & { effect?: JobTool['effect'] }

export interface ToolCall {
  id: string
  name: string
  /** Checked against the tool's schema. */
  input: unknown
  /** The owner id of the agent that calls, which may be a subagent. */
  agentId: string
  /** Aborts when the turn is cancelled or the agent stops. */
  signal: AbortSignal
}

type Eventually<Value> = Value | PromiseLike<Value>

/** `spawn` is a fresh agent like this one. `fork` also knows this one's completed turns. */
export type InProcess = 'spawn' | 'fork'
export type ProviderChoice = SubagentProvider | InProcess

type WithProvider<Options> = Omit<NonNullable<Options>, 'provider'> & { provider: ProviderChoice }
type SetByAgent = 'jobs' | 'owner' | 'wake' | 'subagents' | 'workflow' | 'ralph'

export interface AgentOptions extends Omit<JobToolsOptions, SetByAgent> {
  model: Exclude<LanguageModel, string>
  jobs: RegistrySource<unknown>
  /** The id of the agent's owner. Default: one made from the path of the log, or else one that no other has. */
  id?: string | undefined
  /** Goes before the guidance on jobs. */
  system?: string | undefined
  /** Offered beside `bash` and the job tools. */
  tools?: Readonly<Record<string, AgentTool>> | undefined
  /** Passed on with every model request. */
  settings?:
    | (Omit<CallSettings, 'abortSignal'> & Pick<Parameters<typeof generateText>[0], 'providerOptions'>)
    | undefined
  /** Emits `text` in pieces as it arrives, instead of once for each step. */
  stream?: boolean | undefined

  /**
   * A verdict by tool name, with `'*'` for the rest, or for each call. Where it gives none, tools that run commands
   * ask, and so do dynamic and MCP tools that are not marked read-only.
   */
  policy?:
    Readonly<Record<string, Verdict>> | ((call: ToolCall) => Eventually<Verdict | undefined>) | undefined
  /** Asked about one call at a time. Anything but `true` denies it. */
  approve?: ((call: ToolCall) => Eventually<boolean>) | undefined
  /** Run after the policy and the approval. One refuses by giving a reason or `false`, or by throwing. */
  guards?: readonly ((call: ToolCall) => Eventually<string | boolean | undefined | void>)[] | undefined

  /** A JSON Lines file, or a log that is open already. One with entries is resumed. Default: in memory. */
  log?: string | SessionLog | undefined
  /** The steps of one turn. Default: 50. */
  maxSteps?: number | undefined
  /** Default: 4. */
  maxParallelCalls?: number | undefined
  /** The model's context window. Compaction begins at four fifths of it. Default: 128,000. */
  contextTokens?: number | undefined
  /** The rounds that a goal opens before it pauses. Default: 10. */
  maxRounds?: number | undefined
  /** Must pass before a goal counts as completed. By default it has the agent's `cwd` and `env`. */
  check?: Check | undefined

  subagents?: readonly ProviderChoice[] | undefined
  workflow?: WithProvider<JobToolsOptions['workflow']> | undefined
  ralph?: WithProvider<JobToolsOptions['ralph']> | undefined
}

export function limitsOf(options: AgentOptions) {
  const { maxSteps = 50, maxParallelCalls = 4, contextTokens = 128_000, maxRounds = 10 } = options
  return { maxSteps, maxParallelCalls, contextTokens, maxRounds }
}

/** A check runs where the agent's commands do, unless it says otherwise. */
export function inWorkspace(
  { cwd, env, passEnv }: AgentOptions,
  check: Check | undefined,
): Check | undefined {
  if (check === undefined) return undefined
  const own = optionsOf(check)
  return { ...own, cwd: own.cwd ?? cwd, env: { ...env, ...own.env }, passEnv: own.passEnv ?? passEnv }
}

/** The delegation options as the job tools take them. `provide` gives the providers that are chosen by name. */
export function delegationOf(options: AgentOptions, provide: (name: InProcess) => SubagentProvider) {
  const { subagents = [], workflow, ralph } = options
  const bind = (choice: ProviderChoice): SubagentProvider => {
    if (typeof choice !== 'string') return choice
    checkValue('provider', oneOf(['spawn', 'fork']), choice)
    return provide(choice)
  }
  return {
    subagents: subagents.map(bind),
    workflow: workflow && { ...workflow, provider: bind(workflow.provider) },
    ralph: ralph && { ...ralph, provider: bind(ralph.provider), check: inWorkspace(options, ralph.check) },
  }
}
