// The context, events, guards and actions of the job's chart, which is in job-machine.ts.
import { assign, setup } from 'xstate'
import type { JobId, TerminalStatus } from './contract/job.js'
import { effect } from './effect.js'
import { copyInput } from './input.js'

export interface JobInput {
  /** The job's id where its actor has another, as after a promotion. */
  id?: JobId | undefined
  startedBy?: string | undefined
  timeoutMs?: number | undefined
  stopTimeoutMs?: number | undefined
  /** A call is waiting for it, so it has no slot, lasting id, row in a list or notice. It stays set while it stops. */
  inForeground?: boolean | undefined
}

export interface JobContext extends JobInput {
  /** How many owners of the job's own jobs have yet to close. */
  owners?: number
  /** Why someone other than the owner stopped the job. */
  interruption?: string | undefined
  /** The first outcome and its detail. Nothing changes them once they are set. */
  outcome?: TerminalStatus
  /** Set with the outcome. It tells exit 0 from exit 1, which are both `completed`. */
  succeeded?: boolean
  detail?: string | undefined
  finishedAt?: number | undefined
}

/** The events that give the job its outcome. */
type OutcomeEvent =
  | { type: `work.${TerminalStatus | 'unsuccessful'}`; detail?: string | undefined; at: number }
  | { type: 'abandon'; detail: string; at: number }
  | { type: 'overdue'; at: number }

export type JobEvent =
  | OutcomeEvent
  /** `stop` asks for the work to be cancelled. `cancelled` says that the sender has already done so. */
  | { type: 'stop' | 'cancelled'; interruption?: string | undefined }
  | { type: 'promote'; id: JobId }
  | { type: 'shutdown'; outlivesHost?: boolean }
  | { type: 'owner.closed'; at: number }
  | { type: 'deadline' | 'owner.opened' }

export const jobEffects = {
  /** Sends `deadline` after `timeoutMs`. */
  startDeadline: effect,
  /** Sends `overdue` after `stopTimeoutMs`. */
  startStopTimer: effect,
  clearTimer: effect,
  /** Calls the producer's `cancel`, and sends `abandon` if that throws. */
  cancelWork: effect,
  /** These two call `cancel` with their own reason, and then send `cancelled`, or `abandon` if it threw. */
  interruptForDeadline: effect,
  interruptForShutdown: effect,
  /** Lets go of the work without stopping it. */
  detach: effect,
  /** Gives a promoted job its slot, its place in lists and its record in the store. */
  moveToBackground: effect,
  save: effect,
  /** Disposes of the owners of the job's own jobs. Each sends `owner.closed` when its jobs have gone. */
  endOwnJobs: effect,
  /** Copies the ending to the job's record, which then lets go of the actor and the producer. */
  closeRecord: effect,
  freeSlot: effect,
  releaseWaits: effect,
  /** These four queue an announcement for the listeners. After an ending's, the owner is told and old records go. */
  announceStart: effect,
  announceStop: effect,
  announceEnd: effect,
  announceDetach: effect,
  warnOfOrphan: effect,
}

export const chart = setup({
  types: { context: {} as JobContext, events: {} as JobEvent, input: {} as JobInput | undefined },
  actions: {
    ...jobEffects,
    takeInput: assign(copyInput),
    recordInterruption: assign(({ context, event }) => ({
      interruption: context.interruption ?? ('interruption' in event ? event.interruption : undefined),
    })),
    recordPromotion: assign(({ event }) =>
      event.type === 'promote' ? { id: event.id, inForeground: false } : {},
    ),
    recordOutcome: assign(({ context, event }) => {
      const { outcome, detail } = outcomeOf(event as OutcomeEvent, context)
      return {
        outcome,
        succeeded: event.type === 'work.completed',
        detail: withReason(context.interruption, detail),
        finishedAt: timeOf(event),
      }
    }),
    recordEndTime: assign(({ event }) => ({ finishedAt: timeOf(event) })),
    addOwner: assign(({ context: { owners = 0 } }) => ({ owners: owners + 1 })),
    removeOwner: assign(({ context: { owners = 0 } }) => ({ owners: owners - 1 })),
  },
  guards: {
    isInForeground: ({ context }) => context.inForeground === true,
    outlivesHost: ({ event }) => event.type === 'shutdown' && event.outlivesHost === true,
    hasOwnJobs: ({ context }) => Boolean(context.owners),
    hasNoOwnJobs: ({ context }) => !context.owners,
    isReadyToEndAs: ({ context }, status: TerminalStatus) => !context.owners && context.outcome === status,
  },
})

const timeOf = (event: JobEvent) => ('at' in event ? event.at : undefined)

function outcomeOf(event: OutcomeEvent, { stopTimeoutMs }: JobContext) {
  const givenUp = (why: string) => ({ outcome: 'failed', detail: `${why}; work may be orphaned` }) as const
  if (event.type === 'overdue') return givenUp(`still stopping after ${stopTimeoutMs} ms`)
  if (event.type === 'abandon') return givenUp(event.detail)
  if (event.type === 'work.unsuccessful') return { outcome: 'completed', detail: event.detail } as const
  return { outcome: event.type.slice('work.'.length) as TerminalStatus, detail: event.detail }
}

/** An interrupted job's detail says why it was interrupted, even if its producer left that out. */
function withReason(interruption: string | undefined, detail: string | undefined): string | undefined {
  if (!interruption || detail?.includes(interruption)) return detail
  return detail ? `${interruption}; ${detail}` : interruption
}
