// A worker's side of one remote job.
import { randomUUID } from 'node:crypto'
import { createOutputLog, type JobOutcome, type JobRegistry } from '../../../actors/index.js'
import { piecesOf } from '../../disk/output-files.js'
import { defaultGraceMs, stopTimeoutFor } from '../../process/process-host.js'
import { messageOf } from '../../text/wording.js'
import { labelOf } from '../shell/command-text.js'
import { Heartbeat } from './heartbeat.js'
import { JobRecord, type Piece } from './record.js'
import { postponed } from './script.js'
import { ignore, type Server } from './server.js'
import { silenceLimitsFrom } from './settings.js'
import { startCommand, type CommandSettings } from './start-command.js'

export interface WorkerContext extends CommandSettings {
  server: Server
  /** Has each command as a job, so that a person on this machine can see it and stop it. */
  jobs: JobRegistry
  /** Aborts when the worker stops its jobs instead of waiting for them. */
  stopping: AbortSignal
}

const piecesPerReport = 16
/** Lets small writes gather into one piece. */
const gatherMs = 10

/** Runs the job if nobody has claimed it. The queue may offer one twice, but only one claim can succeed. */
export async function serveJob(worker: WorkerContext, token: string): Promise<'done' | 'postponed'> {
  const { server, jobs, stopping } = worker
  if (stopping.aborted) throw new Error('this worker is stopping, so another will take it')
  const record = new JobRecord(server, token)
  const claimId = randomUUID()
  const orders = await claim(server, record, claimId)
  if (!orders) return 'done'
  if (orders === postponed) return 'postponed'
  const limits = silenceLimitsFrom(orders)
  const heartbeat = new Heartbeat(server, token, limits)
  const hooks = startCommand(server, worker, orders)
  const { done, log = createOutputLog() } = hooks

  let outcome: JobOutcome | undefined
  let askedToStop = false
  const owner = jobs.createOwner(`queue entry ${claimId.slice(0, 8)}`)
  const cancel = (reason?: string): void => {
    askedToStop = true
    hooks.cancel(reason)
  }
  const label = labelOf({ command: orders.command, file: orders.file, args: orders.args })
  const stopTimeoutMs = stopTimeoutFor(orders.graceMs ?? defaultGraceMs)
  const id = jobs.start({
    kind: 'bash',
    label,
    owner,
    stopTimeoutMs,
    run: () => ({ ...hooks, log, cancel }),
  })
  const onStopping = (): void => hooks.cancel('its worker was stopped')
  stopping.addEventListener('abort', onStopping)
  if (stopping.aborted) onStopping()
  let sentBytes = 0
  let sentAt = -Infinity
  let gathering: NodeJS.Timeout | undefined
  log.watch(() => {
    if (log.size - sentBytes >= 4096 || performance.now() - sentAt >= gatherMs) heartbeat.beatNow()
    else gathering ??= setTimeout(heartbeat.beatNow, gatherMs)
  })
  const ended = done.then((ending) => {
    outcome = ending.status === 'killed' && !askedToStop ? { ...ending, status: 'failed' } : ending
    heartbeat.beatNow()
  })

  try {
    // The first report is sent at once, because a request to stop may have overtaken the claim's answer.
    for (; ; await heartbeat.next()) {
      clearTimeout(gathering)
      gathering = undefined
      const pieces: Piece[] = []
      for (const [offset, bytes] of piecesOf(log, sentBytes)) {
        sentBytes = offset + bytes.length
        sentAt = performance.now()
        pieces.push([offset, bytes])
        if (pieces.length === piecesPerReport) break
      }
      const ending = sentBytes === log.size ? outcome : undefined
      const reply = await server.retry(limits, () =>
        record.report(claimId, orders.maxLogBytes, pieces, ending),
      )
      if (ending || !reply) return 'done'
      if (pieces.length === piecesPerReport) heartbeat.beatNow()
      if (reply.stopReason && !askedToStop) jobs.kill(id, owner, reply.stopReason)
    }
  } catch (error) {
    // This is sent when the server is back, which would otherwise take the silence about the job for a pause.
    const lost: JobOutcome = { status: 'failed', detail: `lost: its worker gave it up: ${messageOf(error)}` }
    record.report(claimId, orders.maxLogBytes, [], lost).catch(ignore)
    throw error
  } finally {
    hooks.cancel()
    await ended
    stopping.removeEventListener('abort', onStopping)
    clearTimeout(gathering)
    heartbeat.close()
    await owner.dispose()
  }
}

async function claim(server: Server, record: JobRecord, claimId: string) {
  for (;;) {
    const askedAt = performance.now()
    const answer = await server.retry(silenceLimitsFrom(), () => record.claim(claimId))
    // If the orders took this long to arrive, the job may have been reported lost meanwhile.
    const isStale = typeof answer === 'object' && performance.now() - askedAt > answer.lostAfterMs
    if (!isStale) return answer
  }
}
