// The program that runs a persistent command. It is a host for that one job, so the command's tree dies with it.
import { linkSync, mkdirSync, realpathSync, writeFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { neverStartedOutcome } from '../../../actors/internal.js'
import { attempt } from '../../flow/attempt.js'
import { isDiskFull } from '../../disk/old-logs.js'
import { flush, Mirror } from '../../disk/output-mirror.js'
import { hangBell } from '../../process/bell.js'
import { isReachable, keptProcesses, onMessage, takeOrders } from '../../process/keeper.js'
import type { Leftovers } from '../../process/leftovers.js'
import { exitedWith } from './ending.js'
import { reserveEnding, writeEnding } from './keeper-ending.js'
import { callForRoom, filesOf } from './keeper-files.js'
import { passInputTo } from './keeper-input.js'
import { runCommand, type RunOptions, type Work } from './run-command.js'
import { spillInto } from './spill.js'

/** How often it looks at its folder and its deadline. */
const patrolMs = 1000
const tickMs = 100
/** How long an ending waits for a host to make room for the output before it. */
const ticksForRoom = 5

// `env` is the command's whole environment. It is never written to disk.
const options = attempt(() => takeOrders<RunOptions>()) ?? leaveUnstarted()
// Relative paths, so that a folder which was deleted is not made again, nor a new one of its name written to.
const folder = '.'
const files = filesOf(folder)
const { timeoutMs = Infinity, env = {} } = options
const ring = hangBell(files.bell)

let heir: { leftovers: Leftovers; work: Work } | undefined
const command = runCommand(keptProcesses(), options, env, (leftovers, work) => {
  const next = filesOf(files.leftovers)
  mkdirSync(files.leftovers, { mode: 0o700 })
  reserveEnding(files.leftovers)
  for (const name of ['input', 'pipe'] as const) linkSync(files[name], next[name])
  attempt(() => linkSync(files.bell, next.bell))
  heir = { leftovers, work }
  return exitedWith(leftovers.exitCode)
})
const { terminalPath } = command
if (terminalPath) attempt(() => writeFileSync(files.terminal, terminalPath, { mode: 0o600 }))
void command.started.then(
  (pid) => pid && attempt(() => writeFileSync(files.pid, String(pid), { mode: 0o600 })),
)
passInputTo(command, folder)

const stop = (reason: string): void => command.work.cancel(reason)
onMessage(stop)
patrol()
for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP'])
  process.on(signal, () => stop(`its keeper got ${signal}`))

void keep(command.work, true)
  .then(() => heir && keep(heir.work, false))
  .then(() => process.exit(0))

/** The host withdrew the job, or died before it gave the orders. */
function leaveUnstarted(): never {
  writeEnding('.', neverStartedOutcome)
  process.exit(0)
}

function patrol(lastPlace?: string): void {
  // This process is as old as the job.
  const leftMs = timeoutMs - performance.now()
  if (leftMs <= 0) stop(`timed out after ${timeoutMs} ms`)
  if (!isReachable()) stop('its folder was deleted')
  // What a move means is for a host to say.
  const place = attempt(() => realpathSync.native(folder))
  if (place !== lastPlace) ring()
  setTimeout(patrol, leftMs > 0 ? Math.min(leftMs, patrolMs) : patrolMs, place)
}

/** Writes the work's output to the folder, and then its ending. */
async function keep({ log, done }: Work, isCommand: boolean): Promise<void> {
  const mirror = new Mirror(log, files.output)
  const needsRoom = (): boolean => mirror.fault !== undefined && isDiskFull(mirror.fault)
  let retry: NodeJS.Timeout | undefined
  const catchUp = (): void => {
    mirror.catchUp()
    if (needsRoom()) callForRoom(folder)
    ring()
    clearTimeout(retry)
    if (mirror.fault) retry = setTimeout(catchUp, tickMs)
  }
  spillInto(log, mirror)
  catchUp()
  log.watch(catchUp)

  const outcome = { ...(await done), finishedAt: Date.now() }
  for (let ticks = 0; needsRoom() && ticks < ticksForRoom; ticks++) await sleep(tickMs)
  clearTimeout(retry)
  attempt(() => flush(mirror.folder))
  // A host moves the next folder as soon as it sees the ending, so the keeper must be in it by then.
  const leftovers = isCommand ? heir?.leftovers : undefined
  if (leftovers) process.chdir(files.leftovers)
  const place = leftovers ? '..' : folder
  // A disk that copies on write can refuse even the room that was reserved.
  while (isReachable()) {
    try {
      writeEnding(place, { ...outcome, ...(leftovers && { leftovers }) }, mirror)
      return ring()
    } catch (error) {
      if (!isDiskFull(error)) throw error
      callForRoom(place)
      ring()
      await sleep(tickMs)
    }
  }
}
