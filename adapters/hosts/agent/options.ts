import type { CallSettings, generateText, LanguageModel } from 'ai'
import type { RegistrySource } from '../../../actors/index.js'
import type { Verdict } from '../../../machines/agent/call-machine.js'
import type { Check } from '../../producers/shell/check.js'
import type { SubagentProvider } from '../../producers/subagent/provider.js'
import type { JobToolsOptions } from '../tools/index.js'
import type { LogSource } from './log/session-log.js'
import type { Usage } from './log/usage.js'
import type { AgentTool, ToolCall } from './tool.js'

export type Eventually<Value> = Value | PromiseLike<Value>

/** The model is told the reason. */
export interface Decision {
  approved: boolean
  reason?: string | undefined
}

/** It refuses by giving a reason or `false`, or by throwing. */
export type Guard = (call: ToolCall) => Eventually<string | boolean | undefined | void>

/** `spawn` is a fresh agent like this one. `fork` also knows this one's completed turns. */
export type InProcess = 'spawn' | 'fork'
export type ProviderChoice = SubagentProvider | InProcess

type WithProvider<Options> = Omit<NonNullable<Options>, 'provider'> & { provider: ProviderChoice }
type SetByAgent = 'jobs' | 'owner' | 'wake' | 'subagents' | 'workflow' | 'ralph'

/** An agent's options, apart from its plugins. */
export interface AgentSettings extends Omit<JobToolsOptions, SetByAgent> {
  model: Exclude<LanguageModel, string>
  jobs: RegistrySource<unknown>
  /** The id of the agent's owner. Default: one made from the path of the log, or else one that no other has. */
  id?: string | undefined
  /** Goes before what the plugins add. */
  system?: string | undefined
  /** Offered beside those of the plugins. */
  tools?: Readonly<Record<string, AgentTool>> | undefined
  /** Passed on with every model request. */
  settings?:
    | (Omit<CallSettings, 'abortSignal'> &
        Pick<Parameters<typeof generateText>[0], 'providerOptions' | 'timeout'>)
    | undefined
  /** Emits `text` in pieces as it arrives, instead of once for each step. */
  stream?: boolean | undefined

  /**
   * A verdict by tool name, with `'*'` for the rest, or for each call. Where it gives none, tools that run commands
   * ask, and so do dynamic and MCP tools that are not marked read-only.
   */
  policy?:
    Readonly<Record<string, Verdict>> | ((call: ToolCall) => Eventually<Verdict | undefined>) | undefined
  /** Asked about one call at a time. With `events`, `approval.requested` is emitted and awaits `approval.answer`. */
  approve?: ((call: ToolCall) => Eventually<boolean | Decision>) | 'events' | undefined
  /** Run after the policy and the approval. */
  guards?: readonly Guard[] | undefined

  /** One with entries is resumed. Default: in memory. */
  log?: LogSource | undefined
  /** Told of a fault that the agent contained, such as a broken skill. Default: `console.warn`. */
  onWarning?: ((message: string) => unknown) | undefined
  /** The input and output tokens of the whole log, children included. A function is asked before each step. */
  tokenBudget?: number | ((used: Usage) => number) | undefined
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
  /** Folders that hold `NAME/SKILL.md`. Of two skills with one name, the first counts. */
  skills?: readonly string[] | undefined

  subagents?: readonly ProviderChoice[] | undefined
  workflow?: WithProvider<JobToolsOptions['workflow']> | undefined
  ralph?: WithProvider<JobToolsOptions['ralph']> | undefined
}

export function limitsOf(options: AgentSettings) {
  const { maxSteps = 50, maxParallelCalls = 4, contextTokens = 128_000 } = options
  return { maxSteps, maxParallelCalls, contextTokens }
}
