import type { AgentOptions, Plugin } from '../../agent/index.js'

export interface Outcome {
  exitCode: number
  /** For stdout. */
  answer?: string
}

/** Ends the command. Only the first call counts. */
export type Finish = (outcome: Outcome) => void

/** What gives the agent its messages, and decides when the command is over. */
export interface Driver {
  plugin: Plugin
  /** A profile overrides these. */
  defaults?: Partial<AgentOptions>
  /** Called once the agent has started. */
  begin(say: (text: string) => void): void
  /** Says whether it has dealt with a Ctrl-C, which otherwise ends the command. */
  interrupt?(): boolean
}
