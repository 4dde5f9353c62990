import type { CallSettings, generateText, LanguageModel } from 'ai'
import type { RegistrySource } from '../../../actors/index.js'
import type { Verdict } from '../../../machines/agent/call-machine.js'
import type { Check } from '../../producers/shell/check.js'
import type { SubagentProvider } from '../../producers/subagent/provider.js'
import type { JobToolsOptions } from '../tools/index.js'
import type { LogSource } from './log/session-log.js'
import type { Usage } from './log/usage.js'
import type { AgentTool, ToolCall } from './tool.js'

/** The first releases of `ai` 6 have no `timeout`. */
type Call = Parameters<typeof generateText>[0]

export type Eventually<Value> = Value | PromiseLike<Value>

/** A person's answer to a request for approval. */
export interface Decision {
  /** Only `true` lets the call run. */
  approved: boolean
  /** Why the call was denied. The model is told. */
  reason?: string | undefined
}

/**
 * The last check before a call runs. It passes the call by returning `true` or nothing, and refuses it by returning a
 * reason or `false`, or by throwing.
 */
export type Guard = (call: ToolCall) => Eventually<string | boolean | undefined | void>

/** `spawn` is a fresh agent like this one. `fork` also knows this one's completed turns. */
export type InProcess = 'spawn' | 'fork'
export type ProviderChoice = SubagentProvider | InProcess

type WithProvider<Options> = Omit<NonNullable<Options>, 'provider'> & { provider: ProviderChoice }
type SetByAgent = 'jobs' | 'owner' | 'wake' | 'subagents' | 'workflow' | 'ralph'

/** An agent's options, apart from its plugins. */
export interface AgentSettings extends Omit<JobToolsOptions, SetByAgent> {
  /** A model object from an AI SDK provider package. A model's name alone is refused. */
  model: Exclude<LanguageModel, string>
  /** The registry for the agent's jobs, an actor that has one, or a function that finds either. */
  jobs: RegistrySource<unknown>
  /** The id of the owner of the agent's jobs. Default: one made from the log's path or id, or else a unique one. */
  id?: string | undefined
  /** The start of the system prompt. The plugins' text follows it. */
  system?: string | undefined
  /** Your own AI SDK tools by name, which the model gets beside those of the plugins. */
  tools?: Readonly<Record<string, AgentTool>> | undefined
  /** The AI SDK's call settings, such as `temperature` and `maxRetries`, for every model request. */
  settings?:
    (Omit<CallSettings, 'abortSignal'> & Pick<Call, keyof Call & ('providerOptions' | 'timeout')>) | undefined
  /** Emits `text` and `reasoning` in pieces as they arrive, instead of once for each step. Default: false. */
  stream?: boolean | undefined

  /**
   * Says whether a call is allowed, denied or needs approval. It is a function, or a record by tool name with `'*'`
   * for the rest. Where it gives no verdict, tools that run commands need approval, and so do dynamic and MCP tools
   * that are not marked read-only.
   */
  policy?:
    Readonly<Record<string, Verdict>> | ((call: ToolCall) => Eventually<Verdict | undefined>) | undefined
  /**
   * Answers each call that needs approval, one at a time. With `'events'`, the agent emits `approval.requested` and
   * waits for `approval.answer`. Default: such calls are denied.
   */
  approve?: ((call: ToolCall) => Eventually<boolean | Decision>) | 'events' | undefined
  /** Checks that run after the policy and the approval. Any of them can refuse the call. */
  guards?: readonly Guard[] | undefined

  /** Where the conversation is kept. If the log has entries, the agent resumes it. Default: in memory. */
  log?: LogSource | undefined
  /** Is told of a fault that does not stop the agent, such as a broken skill. Default: `console.warn`. */
  onWarning?: ((message: string) => unknown) | undefined
  /**
   * The most input and output tokens for the whole log, with those of in-process subagents. A function is called
   * before each step. Default: no limit.
   */
  tokenBudget?: number | ((used: Usage) => number) | undefined
  /** The most model requests in one turn. Default: 50. */
  maxSteps?: number | undefined
  /** The most tool calls that run at once. Default: 4. */
  maxParallelCalls?: number | undefined
  /** The model's context window. Compaction begins at four fifths of it. Default: 128,000. */
  contextTokens?: number | undefined
  /** The most turns that a goal opens before it pauses. Default: 10. */
  maxRounds?: number | undefined
  /** A command that must succeed before a goal counts as completed. By default it has the agent's `cwd` and `env`. */
  check?: Check | undefined
  /** Folders that hold skills as `NAME/SKILL.md`. Of two skills with one name, the first counts. */
  skills?: readonly string[] | undefined

  /** Each provider gives the model a subagent tool. `'spawn'` and `'fork'` run agents in this process. */
  subagents?: readonly ProviderChoice[] | undefined
  /** Gives the model the `workflow` tool, whose agents this `provider` runs. */
  workflow?: WithProvider<JobToolsOptions['workflow']> | undefined
  /** Gives the model the `ralph` tool, whose agents this `provider` runs. */
  ralph?: WithProvider<JobToolsOptions['ralph']> | undefined
}

export function limitsOf(options: AgentSettings) {
  const { maxSteps = 50, maxParallelCalls = 4, contextTokens = 128_000 } = options
  return { maxSteps, maxParallelCalls, contextTokens }
}
