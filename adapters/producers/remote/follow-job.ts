// The host's side of one remote job.
import { setImmediate as nextTurn } from 'node:timers/promises'
import type { JobHooks, JobOutcome, OutputLog } from '../../../actors/index.js'
import { writeAt } from '../../disk/output-files.js'
import { messageOf } from '../../text/wording.js'
import { Heartbeat } from './heartbeat.js'
import type { Orders } from './orders.js'
import type { HostQueue } from './queue.js'
import { JobRecord, type Hold } from './record.js'
import { piecesPerPoll } from './script.js'
import { ignore, type Server } from './server.js'
import { silenceLimitsFrom, type SilenceLimits } from './settings.js'

/** What a store keeps, so that the next host can find the job. */
export type Ticket = {
  producer: string
  token: string
  maxLogBytes: number
  lostAfterMs: number
  /** Absent from a ticket that 0.1.0 stored. */
  maxPauseMs?: number
}

export interface JobToFollow {
  ticket: Ticket
  log: OutputLog
  /** Absent for a job that an earlier host queued. */
  submission?: { orders: Orders & SilenceLimits; timeoutMs: number | undefined }
}

export interface FollowedJob extends JobHooks {
  /** Resolves when the job has ended, or this host has detached from it. */
  ended: Promise<unknown>
  /** Resolves when this host has sent its last request about the job, and has the answer. */
  cleanedUp: Promise<void>
}

/** An ending that is seen this late, as after a pause, keeps the time at which it happened. */
const lateMs = 250

export function followJob(server: Server, queue: HostQueue, job: JobToFollow): FollowedJob {
  const { ticket, log, submission } = job
  const { token } = ticket
  const limits = silenceLimitsFrom(ticket)
  const record = new JobRecord(server, token)
  const heartbeat = new Heartbeat(server, token, limits)
  let stopReason = ''
  let hold: Hold = submission ? '' : 'resumed'
  let isQueued = !submission
  let wasClaimed = false
  const isDetached = () => hold === 'left'

  const submit = async (): Promise<void> => {
    if (!submission) return
    const { orders, timeoutMs } = submission
    await server.retry(limits, () => record.create(orders, timeoutMs))
    if (timeoutMs) heartbeat.beatAfter(timeoutMs)
    if (!stopReason) await server.retry(limits, () => queue.add(token))
    isQueued = true
  }

  const pollUntilEnded = async (): Promise<JobOutcome | undefined> => {
    for (; ; await heartbeat.next()) {
      const isLastPoll = isDetached()
      const progress = await server.retry(limits, () => record.poll(log.size, hold, stopReason))
      if (!progress) return { status: 'failed', detail: 'lost: the server no longer has its record' }
      if (isLastPoll) return undefined
      const { pieces, ending } = progress
      for (const piece of pieces) writeAt(log, ...piece)
      if (pieces.length === piecesPerPoll) heartbeat.beatNow()
      if (!ending) continue
      wasClaimed = ending.wasClaimed
      const isLate = !submission || ending.msAgo >= lateMs
      return isLate ? { ...ending.outcome, finishedAt: Date.now() - ending.msAgo } : ending.outcome
    }
  }

  const failureFrom = (error: unknown): JobOutcome => {
    const why = messageOf(error)
    // A stored job goes on without a host, and this one cannot tell whether its worker still reaches the server.
    const fate = hold ? 'work may be orphaned' : 'its worker stops it'
    return { status: 'failed', detail: isQueued ? `lost: ${why}; ${fate}` : `could not be queued: ${why}` }
  }

  /** Deleting the record also stops a job that this host reported lost. */
  const cleanUp = async (): Promise<void> => {
    heartbeat.close()
    // The registry must store the ending before the server forgets it.
    await nextTurn()
    if (isDetached()) return
    await Promise.allSettled([record.delete(), wasClaimed || queue.remove(token)])
  }

  const setHold = (next: Hold): void => {
    hold = next
    heartbeat.beatNow()
  }

  const ended = submit().then(pollUntilEnded).catch(failureFrom)
  return {
    log,
    done: ended.then((outcome) => (outcome && !isDetached() ? outcome : new Promise<never>(ignore))),
    ended,
    cleanedUp: ended.then(cleanUp),
    cancel(reason) {
      if (isDetached()) return
      stopReason ||= reason || 'stopped on request'
      heartbeat.beatNow()
    },
    persistence: { ticket, commit: () => setHold('stored'), detach: () => setHold('left') },
  }
}
