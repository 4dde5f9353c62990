// The host's side of one remote job.
import type { JobHooks, JobOutcome, OutputLog } from '../../../actors/index.js'
import { writeAt } from '../../disk/output-files.js'
import { messageOf } from '../../text/wording.js'
import { Contact } from './contact.js'
import { piecesPerLook, unpackPiece, type Hold } from './script.js'
import { ignore, type Server } from './server.js'
import { patienceFrom } from './settings.js'

export type Ticket = {
  producer: string
  token: string
  maxLogBytes: number
  lostAfterMs: number
  maxPauseMs?: number
}

type Look = [pieces: Buffer[], outcome?: Buffer, endedMsAgo?: number, claimed?: number] | null

/** An ending that is seen this late, as after a pause, keeps its own time. */
const lateMs = 250

export interface Following extends JobHooks {
  /** Resolves when the job has ended or has been let go of. */
  ending: Promise<unknown>
  /** Resolves when this host has no more to say to the server about the job. */
  over: Promise<void>
}

export interface Queueing {
  /** Absent for a job that an earlier host queued. */
  enqueue?: ((contact: Contact, isWanted: () => boolean) => Promise<void>) | undefined
  dequeue(this: void): Promise<unknown>
}

export function follow(server: Server, ticket: Ticket, log: OutputLog, queueing: Queueing): Following {
  const { token } = ticket
  const { enqueue, dequeue } = queueing
  const contact = new Contact(server, token, patienceFrom(ticket))
  let stopReason = ''
  let hold: Hold = enqueue ? '' : 'resumed'
  let queued = !enqueue
  let claimed = false
  const isDetached = () => hold === 'left'
  const look = () => server.step('look', token, log.size, hold, stopReason) as Promise<Look>

  const untilEnded = async (): Promise<JobOutcome | undefined> => {
    await enqueue?.(contact, () => !stopReason)
    queued = true
    for (; ; await contact.rest()) {
      const isLast = isDetached()
      const found = await contact.ask(look)
      if (!found) return { status: 'failed', detail: 'lost: the server no longer has its record' }
      if (isLast) return undefined
      const [pieces, outcome, endedMsAgo = 0] = found
      for (const piece of pieces) writeAt(log, ...unpackPiece(piece))
      if (pieces.length === piecesPerLook) contact.nudge()
      if (!outcome) continue
      claimed = found[3] === 1
      return {
        ...(JSON.parse(String(outcome)) as JobOutcome),
        ...((!enqueue || endedMsAgo >= lateMs) && { finishedAt: Date.now() - endedMsAgo }),
      }
    }
  }

  const ending = untilEnded().catch((error: unknown): JobOutcome => {
    const why = messageOf(error)
    // A stored job goes on without a host, and this one cannot tell whether its worker still reaches the server.
    const fate = hold ? 'work may be orphaned' : 'its worker stops it'
    return { status: 'failed', detail: queued ? `lost: ${why}; ${fate}` : `could not be queued: ${why}` }
  })
  const done = ending.then((outcome) => (outcome && !isDetached() ? outcome : new Promise<never>(ignore)))

  // A job without a record can neither start nor go on, so this also stops one that was given up on.
  const over = ending.then(async () => {
    contact.close()
    // The registry stores the ending first.
    await new Promise((resolve) => setImmediate(resolve))
    if (isDetached()) return
    await Promise.allSettled([server.forget(token), claimed || dequeue()])
  })

  return {
    log,
    done,
    ending,
    over,
    cancel(reason) {
      if (isDetached()) return
      stopReason ||= reason || 'stopped on request'
      contact.nudge()
    },
    persistence: {
      ticket,
      commit() {
        hold = 'stored'
        contact.nudge()
      },
      detach() {
        hold = 'left'
        contact.nudge()
      },
    },
  }
}
