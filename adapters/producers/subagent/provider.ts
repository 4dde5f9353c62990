import type { JobRegistry } from '../../../actors/index.js'
import type { Placed } from '../../sandbox/options.js'

/** A way to run another agent. Creating one starts nothing. */
export interface SubagentProvider {
  /** Unique among the providers that one model is offered. Its tool is `subagent_<name>`. */
  readonly name: string
  /** Tells the model what this agent is, and what it may do. */
  readonly description?: string | undefined
  /** The deadline of each run. */
  readonly timeoutMs?: number | undefined
  /** Its runs take `input`, and it honours a request's `conversation`. */
  readonly converses?: boolean | undefined
  /** Begins one run. If it throws or rejects, it must leave nothing behind. */
  start(request: SubagentRequest): SubagentRun | Promise<SubagentRun>
  /** The same provider, with all that its agents do kept within this sandbox. A sandbox refuses one that has none. */
  within?(sandbox: Placed): SubagentProvider
}

export interface SubagentRequest {
  prompt: string
  description: string
  /** Covers start-up and the run. */
  signal: AbortSignal
  /** How many further levels of delegation the child may open. */
  maxDepth: number
  /** The registry as this run's job sees it: the owners that it creates end with the run. */
  jobs?: JobRegistry | undefined
  /** Set if a later run may go on from this one, or if this one goes on from an earlier. */
  conversation?: Conversation | undefined
}

export interface Conversation {
  /** Letters, digits, `_` and `-`. */
  id: string
  /** An earlier run had this id. */
  resumed: boolean
}

export interface SubagentRun {
  /** The final answer. It rejects if there is none. */
  result: Promise<SubagentAnswer>
  /** Has the text join the child's next step. It throws if there will be none. */
  input?(text: string): void
  /** Releases everything. Called once, when `result` has settled or the signal has aborted. */
  dispose(): void | Promise<void>
}

/** `detail` is for what the parent must know beside the answer, such as a denied permission. */
export type SubagentAnswer = string | { answer: string; detail?: string | undefined }
