// A worker's side of one remote job.
import { randomUUID } from 'node:crypto'
import { resolve } from 'node:path'
import { createOutputLog, type JobHooks, type JobOutcome, type JobRegistry } from '../../../actors/index.js'
import { isPassed, withoutCredentials } from '../../credentials/withhold.js'
import { piecesOf } from '../../disk/output-files.js'
import { defaultGraceMs, stopTimeoutFor } from '../../process/process-host.js'
import type { Placed } from '../../sandbox/options.js'
import { narrowed, rootedAt } from '../../sandbox/policy.js'
import { messageOf } from '../../text/wording.js'
import { labelOf } from '../shell/command-text.js'
import { shellJob, type ShellJobOptions } from '../shell/index.js'
import { Contact } from './contact.js'
import { notYet, packPiece, type Orders } from './script.js'
import { ignore, type Server } from './server.js'
import { patienceFrom } from './settings.js'

export interface Workplace {
  server: Server
  /** Has each command as a job, so that a person on this machine can see it and stop it. */
  jobs: JobRegistry
  cwd: string
  passEnv: readonly string[]
  env: ShellJobOptions['env']
  sandbox: Placed | undefined
  /** Aborts when the worker will wait for its jobs no longer. */
  stopping: AbortSignal
}

const piecesPerReport = 16
/** Lets small writes gather into one piece. */
const gatherMs = 10

/** Runs the job if nobody has claimed it. The queue may offer one twice, but only one claim can succeed. */
export async function serveJob(workplace: Workplace, token: string): Promise<typeof notYet | undefined> {
  const { server } = workplace
  if (workplace.stopping.aborted) throw new Error('this worker is stopping, so another will take it')
  const claim = randomUUID()
  const orders = await claimJob(server, token, claim)
  if (!orders || orders === notYet) return orders
  const contact = new Contact(server, token, patienceFrom(orders))
  const hooks = begin(workplace, orders)
  const { done, log = createOutputLog() } = hooks

  let outcome: JobOutcome | undefined
  let askedToStop = false
  const owner = workplace.jobs.createOwner(`queue entry ${claim.slice(0, 8)}`)
  const cancel = (reason?: string): void => {
    askedToStop = true
    hooks.cancel(reason)
  }
  const label = labelOf({ command: orders.command })
  const stopTimeoutMs = stopTimeoutFor(orders.graceMs ?? defaultGraceMs)
  const id = workplace.jobs.start({
    kind: 'bash',
    label,
    owner,
    stopTimeoutMs,
    run: () => ({ ...hooks, log, cancel }),
  })
  const onStopping = (): void => hooks.cancel('its worker was stopped')
  workplace.stopping.addEventListener('abort', onStopping)
  if (workplace.stopping.aborted) onStopping()
  let sent = 0
  let sentAt = -Infinity
  let gathering: NodeJS.Timeout | undefined
  log.watch(() => {
    if (log.size - sent >= 4096 || performance.now() - sentAt >= gatherMs) contact.nudge()
    else gathering ??= setTimeout(contact.nudge, gatherMs)
  })
  const ended = done.then((ending) => {
    outcome = ending.status === 'killed' && !askedToStop ? { ...ending, status: 'failed' } : ending
    contact.nudge()
  })

  try {
    // The first report comes at once, for a request to stop may have overtaken the claim's answer.
    for (; ; await contact.rest()) {
      clearTimeout(gathering)
      gathering = undefined
      const pieces: Buffer[] = []
      for (const [offset, bytes] of piecesOf(log, sent)) {
        sent = offset + bytes.length
        sentAt = performance.now()
        if (pieces.push(packPiece(offset, bytes)) === piecesPerReport) break
      }
      const last = outcome && sent === log.size ? JSON.stringify(outcome) : ''
      const report = () => server.step('report', token, claim, orders.maxLogBytes, last, ...pieces)
      const stopReason = ((await contact.ask(report)) as Buffer | null)?.toString()
      // With no answer, the job has been given up on.
      if (last || stopReason === undefined) return undefined
      if (pieces.length === piecesPerReport) contact.nudge()
      if (stopReason && !askedToStop) workplace.jobs.kill(id, owner, stopReason)
    }
  } catch (error) {
    // Sent when the server is back, which would otherwise take this worker's silence about the job for a pause.
    const lost: JobOutcome = { status: 'failed', detail: `lost: its worker gave it up: ${messageOf(error)}` }
    server.step('report', token, claim, orders.maxLogBytes, JSON.stringify(lost)).catch(ignore)
    throw error
  } finally {
    hooks.cancel()
    await ended
    workplace.stopping.removeEventListener('abort', onStopping)
    clearTimeout(gathering)
    contact.close()
    await owner.dispose()
  }
}

async function claimJob(
  server: Server,
  token: string,
  claim: string,
): Promise<Orders | typeof notYet | undefined> {
  const askedAt = performance.now()
  const answer = (await server.ask(patienceFrom(), () => server.step('claim', token, claim))) as Buffer | null
  if (!answer) return undefined
  if (answer.toString() === notYet) return notYet
  const orders = JSON.parse(answer.toString()) as Orders
  // While an answer this old was on its way, the job may have been reported lost.
  return performance.now() - askedAt > orders.lostAfterMs ? claimJob(server, token, claim) : orders
}

function begin({ server, cwd, passEnv, env: given, sandbox: own }: Workplace, orders: Orders): JobHooks {
  try {
    if (![1, 2].includes(orders.version))
      throw new Error('it comes from a newer xstate-jobs; upgrade the worker')
    const { command, graceMs, maxLogBytes } = orders
    const changes = Object.entries(orders.env).map(([name, value]) => [name, value ?? undefined] as const)
    // Such as REDIS_URL, whose name does not give it away.
    const revealing = Object.entries(process.env)
      .filter(([name, value = '']) => server.revealsPassword(value) && !isPassed(name, passEnv))
      .map(([name]) => [name, undefined] as const)
    const env = {
      ...withoutCredentials(passEnv),
      ...Object.fromEntries(revealing),
      ...given,
      ...Object.fromEntries(changes),
    }
    const asked = orders.sandbox && rootedAt(cwd, orders.sandbox)
    const sandbox = own && asked ? narrowed(own, asked) : (own ?? asked)
    return shellJob({
      command,
      cwd: resolve(cwd, orders.cwd ?? '.'),
      env,
      graceMs,
      sandbox,
      maxLogBytes,
    }).run()
  } catch (error) {
    const detail = `could not start: ${messageOf(error)}`
    return { cancel: ignore, done: Promise.resolve({ status: 'failed', detail }) }
  }
}
