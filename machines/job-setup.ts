// What the job's chart knows, takes and asks for.
import { assign, raise, setup } from 'xstate'
import type { JobId, TerminalStatus } from './contract/job.js'
import { effect } from './effect.js'

type Ending = { type: `work.${TerminalStatus}`; detail?: string | undefined; at: number }

export interface JobInput {
  /** The job's id where its actor has another, as after a promotion. */
  id?: JobId | undefined
  startedBy?: string | undefined
  timeoutMs?: number | undefined
  stopTimeoutMs?: number | undefined
  /** It runs in the foreground of a call, and has no slot, lasting id, list row or notice. */
  attached?: boolean | undefined
}

export interface JobContext extends JobInput {
  /** The work would go on without this host. */
  outlivesHost?: boolean
  /** How many owners of its own jobs have yet to close. */
  owners?: number
  /** The work's outcome, held back until they have. */
  ending?: Ending
  /** Why someone other than the owner stopped the job. */
  interruption?: string | undefined
  detail?: string | undefined
  finishedAt?: number
}

export type JobEvent =
  | Ending
  | { type: 'stop'; interruption?: string | undefined }
  | { type: 'abandon'; detail: string; at: number }
  | { type: 'overdue' | 'owner.closed'; at: number }
  | { type: 'promote'; id: JobId }
  | { type: 'deadline' | 'shutdown' | 'handed.over' | 'owner.opened' }

export const jobEffects = {
  /** Sends `deadline` after `timeoutMs`. */
  startDeadline: effect,
  /** Sends `overdue` after `stopTimeoutMs`. */
  startStopTimer: effect,
  clearTimer: effect,
  /** These two call the producer's `cancel`, and then send `stop`, or `abandon` if it threw. */
  interruptForDeadline: effect,
  interruptForShutdown: effect,
  /** Lets go of the work without stopping it. */
  detach: effect,
  /** Gives a foreground job its id, its slot and its place in the store. */
  register: effect,
  save: effect,
  /** Disposes of the owners of its own jobs. Each sends `owner.closed`. */
  endOwnJobs: effect,
  /** Makes the record final, and lets go of the actor and the producer. */
  commit: effect,
  freeSlot: effect,
  /** These six put the change on the owner's stream. Waits read it first, and then listeners. */
  releaseWaits: effect,
  announceStart: effect,
  announceStop: effect,
  announceEnd: effect,
  announceDetach: effect,
  /** For those who tell the owner: `onJobDone` listeners, and its notices. */
  tellOwner: effect,
  /** Counts the record towards the cap, which may drop an older one. */
  retain: effect,
  warnOfOrphan: effect,
}

export const chart = setup({
  types: { context: {} as JobContext, events: {} as JobEvent, input: {} as JobInput | undefined },
  actions: {
    ...jobEffects,
    noteInterruption: assign(({ context, event }) =>
      event.type === 'stop' ? { interruption: context.interruption ?? event.interruption } : {},
    ),
    notePromotion: assign(({ event }) => (event.type === 'promote' ? { id: event.id, attached: false } : {})),
    noteHandover: assign({ outlivesHost: true }),
    countOwner: assign(({ context: { owners = 0 } }) => ({ owners: owners + 1 })),
    discountOwner: assign(({ context: { owners = 0 } }) => ({ owners: owners - 1 })),
    holdEnding: assign(({ event }) => ({ ending: event as Ending })),
    raiseEnding: raise(({ context: { ending }, event }) => ({
      type: ending!.type,
      detail: ending!.detail,
      ...timeOf(event),
    })),
    recordEnding: assign(({ context, event }) => {
      const overdue = event.type === 'overdue' && `still stopping after ${context.stopTimeoutMs} ms`
      const said = overdue || ('detail' in event ? event.detail : undefined)
      const detail = overdue || event.type === 'abandon' ? `${said}; work may be orphaned` : said
      return { finishedAt: timeOf(event).at, detail: explain(context.interruption, detail) }
    }),
  },
  guards: {
    outlivesHost: ({ context }) => context.outlivesHost === true,
    hasOwnJobs: ({ context }) => Boolean(context.owners),
    heldBackTheEnding: ({ context }) => context.owners === 1 && context.ending !== undefined,
  },
})

const timeOf = (event: JobEvent) => ({ at: (event as Ending).at })

/** An interrupted job's detail says why, whether or not its producer thought to. */
function explain(interruption: string | undefined, detail: string | undefined): string | undefined {
  if (!interruption || detail?.includes(interruption)) return detail
  return detail ? `${interruption}; ${detail}` : interruption
}
