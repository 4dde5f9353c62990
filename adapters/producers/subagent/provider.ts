import type { JobRegistry } from '../../../actors/index.js'
import type { Placed } from '../../sandbox/options.js'

/** A way to run another agent. Creating one starts nothing. */
export interface SubagentProvider {
  /** Names the model's tool, `subagent_<name>`. It must be unique among the providers that one model is offered. */
  readonly name: string
  /** Tells the model what this agent is, and what it may do. */
  readonly description?: string | undefined
  /** How long each run may take, unless the job says otherwise. */
  readonly timeoutMs?: number | undefined
  /** Says that each run has `input`, and that the provider continues the `conversation` that a request names. */
  readonly converses?: boolean | undefined
  /** Begins one run. If it throws or rejects, it must leave nothing running. */
  start(request: SubagentRequest): SubagentRun | Promise<SubagentRun>
  /**
   * Returns the same provider, with all that its agents do confined to this sandbox. A host or a workflow that has a
   * sandbox refuses a provider without this method.
   */
  within?(sandbox: Placed): SubagentProvider
}

/** What a provider's `start` is asked to do. */
export interface SubagentRequest {
  /** The task. */
  prompt: string
  /** A few words on the task. */
  description: string
  /** Aborts when the run must stop, which may be while it is still starting. */
  signal: AbortSignal
  /** How many further levels of subagents this agent may start. */
  maxDepth: number
  /** The registry, for the agent's own jobs. Owners that you create through it end with the run. */
  jobs?: JobRegistry | undefined
  /** Set if this run continues an earlier one, or may be continued by a later one. */
  conversation?: Conversation | undefined
}

export interface Conversation {
  /** Names the conversation. It consists of letters, digits, `_` and `-`. */
  id: string
  /** Whether an earlier run had this id, so that this run goes on from there. */
  resumed: boolean
}

/** One run of an agent that has begun. */
export interface SubagentRun {
  /** The final answer. It rejects if there is none. */
  result: Promise<SubagentAnswer>
  /** Adds a message to the agent's next step. It throws if there will be no next step. */
  input?(text: string): void
  /** Releases all that the run holds. It is called once, after `result` has settled or the signal has aborted. */
  dispose(): void | Promise<void>
}

/** `detail` is for what the parent must know beside the answer, such as a denied permission. */
export type SubagentAnswer = string | { answer: string; detail?: string | undefined }
