// The host's hold on a keeper, whichever host started it.
import { existsSync, readFileSync, renameSync } from 'node:fs'
import { dirname } from 'node:path'
import type { JobHooks, JobId, JobOutcome, Persistence, Successor } from '../../../actors/index.js'
import { makeFolder } from '../../disk/make-folder.js'
import { copyOutput, outputIn } from '../../disk/output-files.js'
import { attempt } from '../../flow/attempt.js'
import { BellListener } from '../../process/bell.js'
import { KeeperLine } from '../../process/keeper.js'
import { keeperHasProcess, leftoverPids } from '../../process/kept-process.js'
import type { Leftovers } from '../../process/leftovers.js'
import { portHook } from '../../process/port.js'
import { leftoversLabel } from './command-text.js'
import { stoppedLeftovers, withHeir } from './ending.js'
import { readEnding } from './keeper-ending.js'
import { answerCallForRoom, filesOf, firstLooksIn } from './keeper-files.js'
import { KeptInput } from './keeper-input.js'
import { createSpillingLog } from './spill.js'

export type Ticket = {
  producer: 'shell'
  maxLogBytes?: number
  maxTotalLogBytes?: number
  /** Missing if the keeper has no pipe for input, and so none for Ctrl-C. */
  input?: 'none' | 'pipe' | 'terminal'
  /** Set if it has a terminal, and a keeper that takes a new size for it. */
  resizes?: boolean
  /** Set if it runs in a sandbox that has no network. */
  networkIsOff?: boolean
  /** Set if the work is what a command left running. */
  leftovers?: { session: number; tag?: number }
}

/** Only for a keeper whose bell is not heard. */
const pollMs = 50
const passingFaults = ['EMFILE', 'ENFILE', 'EAGAIN']

export function followKeeper(folder: string, ticket: Ticket): JobHooks & { persistence: Persistence } {
  const files = filesOf(folder)
  const log = createSpillingLog(ticket)
  const line = new KeeperLine(files.pipe)
  const input = new KeptInput(folder, ticket.input === 'terminal')
  const bell = new BellListener(files.bell, () => check())
  let settle!: (outcome: JobOutcome) => void
  const done = new Promise<JobOutcome>((resolve) => (settle = resolve))
  let isFollowing = true
  let startSuccessor: ((successor: Successor) => JobId) | undefined
  let stopReason: string | undefined
  let wasStopped = false
  let timer: NodeJS.Timeout | undefined

  const reach = (): boolean => {
    const alive = line.reach(stopReason)
    stopReason = undefined
    return alive
  }
  const cancel = (reason?: string): void => {
    stopReason ??= reason || 'stopped on request'
    wasStopped = true
    try {
      // At once, for the host may not live until the next check.
      reach()
    } catch {
      // That check tries again, and judges the fault.
    }
    checkSoon()
  }
  const letGo = (): void => {
    isFollowing = false
    clearTimeout(timer)
    bell.close()
    line.close()
    input.close()
  }

  // In this order, so that a keeper which is seen to have gone, or moved on, has left all that it ever will.
  const look = (): JobOutcome | undefined => {
    const alive = reach()
    const hasEnded = existsSync(files.outcome)
    copyOutput(outputIn(files.output), log)
    answerCallForRoom(folder)
    if (alive && !hasEnded) return undefined
    const { leftovers, ...outcome } = readEnding(folder, log)
    // If their folder has gone, an earlier host made them a job.
    if (leftovers && !existsSync(files.leftovers)) return outcome
    if (alive && (!leftovers || wasStopped)) return undefined
    if (!leftovers) return outcome
    if (wasStopped) return { ...outcome, detail: `${outcome.detail}; ${stoppedLeftovers(leftovers.names)}` }
    if (!startSuccessor) return undefined
    try {
      return withHeir(outcome, leftovers, startSuccessor(heirOf(files.leftovers, ticket, leftovers)))
    } catch {
      cancel('no job could be made of what it left running')
      return undefined
    }
  }
  const check = (): void => {
    clearTimeout(timer)
    timer = undefined
    let outcome: JobOutcome | undefined
    try {
      outcome = look()
      if (!outcome && isFollowing) bell.listen()
      if (!bell.isHeard) checkSoon()
    } catch (error) {
      const { code = '', message } = error as NodeJS.ErrnoException
      if (passingFaults.includes(code)) checkSoon()
      else outcome ??= { status: 'failed', detail: `lost: ${message}; work may be orphaned` }
    }
    if (!outcome) return
    letGo()
    settle(outcome)
  }
  const checkSoon = (): void => {
    if (isFollowing) timer ??= setTimeout(check, pollMs)
  }
  check()

  const { leftovers, networkIsOff = false } = ticket
  const commandPid = () => Number(attempt(() => readFileSync(files.pid, 'utf8'))) || undefined
  const hasProcess = (pid: number): boolean =>
    leftovers ? leftoverPids(leftovers).includes(pid) : keeperHasProcess(files.pipe, pid, commandPid())
  return {
    log,
    done,
    cancel,
    hasProcess,
    hasPort: portHook(hasProcess, { networkIsOff, firstLooks: firstLooksIn(folder) }),
    pid: () => (leftovers ? leftoverPids(leftovers)[0] : commandPid()),
    onSuccession(start) {
      startSuccessor = start
      checkSoon()
    },
    ...(ticket.input && { pressCtrlC: () => input.pressCtrlC() }),
    ...(ticket.input &&
      ticket.input !== 'none' && { input: (text, { close }) => input.type({ text, close }) }),
    ...(ticket.resizes && !leftovers && { resize: (size) => input.resize(size), terminal: input.size }),
    persistence: { ticket, commit() {}, detach: letGo },
  }
}

/** The keeper works in the folder, and so moves with it. It stops the work if no stored job comes to have that folder. */
function heirOf(from: string, ticket: Ticket, { session, tag }: Leftovers): Successor {
  return {
    label: leftoversLabel,
    persist: true,
    run(stored) {
      const { folder } = stored!
      makeFolder(dirname(folder))
      renameSync(from, folder)
      return followKeeper(folder, { ...ticket, input: 'none', leftovers: { session, ...(tag && { tag }) } })
    },
  }
}
