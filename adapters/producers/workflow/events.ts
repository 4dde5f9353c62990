import type { JobOutcome } from '../../../actors/index.js'

declare module '../../../actors/index.js' {
  interface JobKindMap {
    workflow: 'workflow'
  }
}

/**
 * One line of a workflow's progress. `agent` is an agent's number, from 1. Each `agent.started` is followed by
 * exactly one `agent.ended` with the same number.
 */
export type WorkflowEvent =
  | { type: 'phase'; title: string }
  | { type: 'log'; message: string }
  | { type: 'agent.started'; agent: number; label: string }
  | { type: 'agent.ended'; agent: number; label: string; status: JobOutcome['status']; detail?: string }

/** The event as a line of the job's output. */
export function lineOf(event: WorkflowEvent): string {
  switch (event.type) {
    case 'phase':
      return `phase: ${event.title}\n`
    case 'log':
      return `log: ${event.message}\n`
    case 'agent.started':
      return `agent ${event.agent} started: ${event.label}\n`
    case 'agent.ended':
      return `agent ${event.agent} ${event.status}: ${event.label}${event.detail ? ` (${event.detail})` : ''}\n`
  }
}
