import type { JobSnapshot } from '../../../actors/index.js'
import type { Question, TurnCause, TurnEnding } from '../../../machines/agent/agent-setup.js'
import type { Goal, GoalStatus } from '../../../machines/agent/goal-machine.js'
import type { Output } from './log/tool-output.js'
import type { Usage } from './log/usage.js'

export type PluginStatus = 'waiting' | 'loading' | 'active' | 'failed' | 'removed'

/** The events that an agent emits. Listen to them with `agent.on(type, listener)`. */
export type AgentNews =
  | { type: 'turn.started'; cause: TurnCause }
  | { type: 'text'; text: string }
  | { type: 'reasoning'; text: string }
  | { type: 'retry'; error: Error }
  | { type: 'call.started'; id: string; name: string; input: unknown }
  | {
      type: 'call.ended'
      id: string
      name: string
      ok: boolean
      denied: boolean
      result: Output
      jobId?: string
    }
  | ({ type: 'approval.requested' } & Question)
  | { type: 'approval.ended'; id: string; approved: boolean }
  | { type: 'step.ended'; usage: Usage; total: Usage }
  | { type: 'usage.changed'; usage: Usage; total: Usage }
  | ({ type: 'turn.ended' } & TurnEnding)
  | { type: 'job.started'; job: JobSnapshot }
  | { type: 'job.ended'; job: JobSnapshot }
  | ({ type: 'goal.changed'; status: GoalStatus; note?: string | undefined } & Goal)
  | { type: 'plugin.changed'; name: string; status: PluginStatus; error?: unknown }
  | { type: 'warning'; message: string }
  | { type: 'refused'; message: string }
