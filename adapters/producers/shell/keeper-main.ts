// The program that runs a persistent command. It is a host for that one job, so the command's tree dies with it.
import { linkSync, mkdirSync, writeFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { attempt } from '../../flow/attempt.js'
import { isDiskFull } from '../../disk/old-logs.js'
import { flush, Mirror } from '../../disk/output-mirror.js'
import { isReachable, keptProcesses, onMessage, takeOrders } from '../../process/keeper.js'
import type { Leftovers } from '../../process/leftovers.js'
import { exitedWith } from './ending.js'
import { reserveEnding, writeEnding } from './keeper-ending.js'
import { callForRoom, filesOf } from './keeper-files.js'
import { passInputTo } from './keeper-input.js'
import { runCommand, type RunOptions, type Work } from './run-command.js'

const tickMs = 100
/** How long an ending waits for a host to make room for the output before it. */
const ticksForRoom = 5

// `env` is the command's whole environment. It is never written to disk.
const options = await takeOrders<RunOptions>()
// Relative paths, so that a folder which was deleted is not made again, nor a new one of its name written to.
const folder = '.'
const files = filesOf(folder)
const { timeoutMs = Infinity, env = {} } = options

let heir: { leftovers: Leftovers; work: Work } | undefined
const command = runCommand(keptProcesses(), options, env, (leftovers, work) => {
  const next = filesOf(files.leftovers)
  mkdirSync(files.leftovers, { mode: 0o700 })
  reserveEnding(files.leftovers)
  for (const name of ['input', 'pipe'] as const) linkSync(files[name], next[name])
  heir = { leftovers, work }
  return exitedWith(leftovers.exitCode)
})
const { terminalPath } = command
if (terminalPath) attempt(() => writeFileSync(files.terminal, terminalPath, { mode: 0o600 }))
passInputTo(command)

const stop = (reason: string): void => command.work.cancel(reason)
onMessage(stop)
setInterval(() => {
  // This process is as old as the job.
  if (performance.now() >= timeoutMs) stop(`timed out after ${timeoutMs} ms`)
  if (!isReachable()) stop('its folder was deleted')
}, tickMs)
for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP'])
  process.on(signal, () => stop(`its keeper got ${signal}`))

await keep(command.work, true)
if (heir) await keep(heir.work, false)
process.exit(0)

/** Writes the work's output to the folder, and then its ending. */
async function keep({ log, done }: Work, isCommand: boolean): Promise<void> {
  const mirror = new Mirror(log, files.output)
  const needsRoom = (): boolean => mirror.fault !== undefined && isDiskFull(mirror.fault)
  const catchUp = (): void => {
    mirror.catchUp()
    if (needsRoom()) callForRoom(folder)
  }
  catchUp()
  log.watch(catchUp)
  const retries = setInterval(() => mirror.fault && catchUp(), tickMs)

  const outcome = { ...(await done), finishedAt: Date.now() }
  for (let ticks = 0; needsRoom() && ticks < ticksForRoom; ticks++) await sleep(tickMs)
  clearInterval(retries)
  attempt(() => flush(mirror.folder))
  // A host moves the next folder as soon as it sees the ending, so the keeper must be in it by then.
  const leftovers = isCommand ? heir?.leftovers : undefined
  if (leftovers) process.chdir(files.leftovers)
  const place = leftovers ? '..' : folder
  // A disk that copies on write can refuse even the room that was reserved.
  while (isReachable()) {
    try {
      return writeEnding(place, { ...outcome, ...(leftovers && { leftovers }) }, mirror)
    } catch (error) {
      if (!isDiskFull(error)) throw error
      callForRoom(place)
      await sleep(tickMs)
    }
  }
}
