import { setup } from 'xstate'
import type { TerminalStatus } from './contract/job.js'

export interface JobContext {
  /** Why someone other than the owner stopped the job. */
  interruption?: string | undefined
  detail?: string | undefined
  finishedAt?: number
}

export type JobEvent =
  | { type: 'stop'; interruption?: string | undefined }
  | { type: `work.${TerminalStatus}` | 'abandon'; detail?: string | undefined; at: number }

const chart = setup({ types: { context: {} as JobContext, events: {} as JobEvent } })

const noteInterruption = chart.assign(({ context, event }) =>
  event.type === 'stop' ? { interruption: context.interruption ?? event.interruption } : {},
)

const recordEnding = chart.assign(({ context, event }) =>
  event.type === 'stop' ? {} : { finishedAt: event.at, detail: explain(context.interruption, event.detail) },
)

// Shared by the two live states rather than put on the root, where a finished job would still match them.
const endings = {
  'work.completed': { target: 'completed', actions: recordEnding, description: 'The work ran to its end.' },
  'work.killed': { target: 'killed', actions: recordEnding, description: 'The work stopped as asked.' },
  'work.failed': { target: 'failed', actions: recordEnding, description: 'The work broke down.' },
  abandon: {
    target: 'failed',
    actions: recordEnding,
    description: 'The work could not be stopped, and may be orphaned.',
  },
} as const

/** One job's lifecycle. Final states take no events, which is why the first outcome wins. */
export const jobMachine = chart.createMachine({
  id: 'job',
  description: 'One piece of background work. The first outcome wins.',
  context: {},
  initial: 'running',
  states: {
    running: {
      description: 'The work is under way and holds a slot.',
      on: {
        stop: { target: 'stopping', actions: noteInterruption, description: 'The work was asked to stop.' },
        ...endings,
      },
    },
    stopping: {
      description: 'The work is winding down. It still holds its slot, and may yet complete.',
      on: {
        stop: { actions: noteInterruption, description: 'The work was asked again.' },
        ...endings,
      },
    },
    completed: { type: 'final', description: 'The work ended by itself, whatever its exit code.' },
    killed: { type: 'final', description: 'The work ended because it was asked to.' },
    failed: { type: 'final', description: 'The work broke down, or was given up on.' },
  },
})

/** An interrupted job's detail says why, whether or not its producer thought to. */
function explain(interruption: string | undefined, detail: string | undefined): string | undefined {
  if (!interruption || detail?.includes(interruption)) return detail
  return detail ? `${interruption}; ${detail}` : interruption
}
