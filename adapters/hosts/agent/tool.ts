import type { FlexibleSchema, ModelMessage, ToolSet } from 'ai'
import type { JobRegistry, Owner } from '../../../actors/index.js'
import { choice } from '../../options/fields.js'
import { check, invalid } from '../../options/schema.js'
import type { JobTool } from '../tools/index.js'

interface Traits {
  /** With `reads` it may run beside other calls, and with `runs` it asks. */
  effect?: JobTool['effect']
  /** The call of another tool that a call repeats. The policy, the person and the guards are asked about that. */
  standsFor?(input: never): Pick<ToolCall, 'name' | 'input'>
  /** What a person must agree to before a call may run, if anything. No policy can allow such a call. */
  question?(input: never): string | undefined
  /** Its results are instructions that must outlast compaction. */
  lasting?: boolean
}

/** Any AI SDK tool. */
export type AgentTool = ToolSet[string] & Traits

/** What a tool's `execute` is given beside its input. */
export interface ToolExecution {
  toolCallId: string
  abortSignal: AbortSignal
  /** Those that led to the call. */
  messages: ModelMessage[]
  jobs: JobRegistry
  /** A job that is started with it is the agent's, and ends with the tool's plugin. */
  owner: Owner
  /** Set if the call had a `question`. */
  personAgreed?: boolean
}

export interface ToolDefinition<Input> extends Traits {
  description?: string
  inputSchema: FlexibleSchema<Input>
  needsApproval?: boolean | ((input: Input, execution: ToolExecution) => boolean | PromiseLike<boolean>)
  execute(input: Input, execution: ToolExecution): unknown
}

export interface ToolCall {
  id: string
  name: string
  /** Checked against the tool's schema. */
  input: unknown
  /** Set if only a person can allow the call, as when it leaves the sandbox. Show it to them whole. */
  question?: string
  /** The owner id of the agent that calls, which may be a subagent. */
  agentId: string
  /** Aborts when the turn is cancelled or the agent stops. */
  signal: AbortSignal
}

/** The AI SDK's `tool`, with types that know of `owner` and `jobs`. */
export function agentTool<Input>(definition: ToolDefinition<Input>): AgentTool {
  return definition as unknown as AgentTool
}

const effectField = choice(['reads', 'controls', 'runs', 'delegates'])

export function checkTool(name: string, tool: AgentTool): void {
  if (!tool?.execute && tool?.type !== 'provider') throw invalid(`tool ${name}`, 'an execute function')
  check(`effect of ${name}`, effectField, tool.effect ?? 'reads')
}
