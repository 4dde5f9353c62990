import type { FlexibleSchema, ModelMessage, ToolSet } from 'ai'
import type { JobRegistry, Owner } from '../../../actors/index.js'
import { choice } from '../../options/fields.js'
import { check, invalid } from '../../options/schema.js'
import type { JobTool } from '../tools/index.js'

interface Traits {
  /**
   * What a call does. Calls with `reads` or `delegates` may run together. By default, `runs` and
   * `delegates` need approval.
   */
  effect?: JobTool['effect']
  /** Returns the call of another tool that this call repeats. The policy, the person and the guards judge that call. */
  standsFor?(input: never): Pick<ToolCall, 'name' | 'input'>
  /** Returns what a person must agree to before the call may run, if anything. No policy can allow such a call. */
  question?(input: never): string | undefined
  /** Keeps the tool's results through compaction, as for instructions. Default: false. */
  lasting?: boolean
}

/** Any AI SDK tool, with the optional fields that the agent adds. */
export type AgentTool = ToolSet[string] & Traits

/** What a tool's `execute` is given beside its input. */
export interface ToolExecution {
  /** The id that the model gave the call. */
  toolCallId: string
  /** Aborts when the call is cancelled. */
  abortSignal: AbortSignal
  /** The conversation that led to the call. */
  messages: ModelMessage[]
  /** The registry that holds the agent's jobs. */
  jobs: JobRegistry
  /** The owner to start jobs with. They end with the agent, or earlier if the tool's plugin is removed. */
  owner: Owner
  /** True if the person agreed to the `question` that the tool has for this very input. */
  personAgreed?: boolean
}

export interface ToolDefinition<Input> extends Traits {
  /** Tells the model what the tool is for. */
  description?: string
  /** The schema of the input, such as a Zod object. */
  inputSchema: FlexibleSchema<Input>
  /** Whether a call needs approval where the policy gives no verdict. Default: false. */
  needsApproval?: boolean | ((input: Input, execution: ToolExecution) => boolean | PromiseLike<boolean>)
  /** Runs a call, and returns its result for the model. Return `{ jobId }` if it has started a job. */
  execute(input: Input, execution: ToolExecution): unknown
}

/** A tool call, as a policy, `approve`, a guard or a plugin's hook gets it. */
export interface ToolCall {
  /** The id that the model gave the call. */
  id: string
  /** The tool's name. */
  name: string
  /** The call's input, which has been checked against the tool's schema. */
  input: unknown
  /** Set if only a person can allow the call, as when it leaves the sandbox. Show it to them whole. */
  question?: string
  /** The owner id of the agent that calls, which may be a subagent. */
  agentId: string
  /** Aborts when the turn is cancelled or the agent stops. */
  signal: AbortSignal
}

/** Defines a tool as the AI SDK's `tool` does, but its `execute` is typed to get `jobs` and `owner` too. */
export function agentTool<Input>(definition: ToolDefinition<Input>): AgentTool {
  return definition as unknown as AgentTool
}

const effectField = choice(['reads', 'controls', 'runs', 'delegates'])

export function checkTool(name: string, tool: AgentTool): void {
  if (!tool?.execute && tool?.type !== 'provider') throw invalid(`tool ${name}`, 'an execute function')
  check(`effect of ${name}`, effectField, tool.effect ?? 'reads')
}
