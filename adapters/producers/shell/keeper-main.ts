// The program that runs a persistent command. It is a host for that one job, so the command's tree dies with it.
import { setTimeout as sleep } from 'node:timers/promises'
import { attempt } from '../../flow/attempt.js'
import { isDiskFull } from '../../disk/old-logs.js'
import { flush, Mirror } from '../../disk/output-mirror.js'
import { isReachable, keptProcesses, onMessage, takeOrders } from '../../process/keeper.js'
import { writeEnding } from './keeper-ending.js'
import { callForRoom, filesOf } from './keeper-files.js'
import { runCommand, type RunOptions } from './run-command.js'

const tickMs = 100
/** How long an ending waits for a host to make room for the output before it. */
const ticksForRoom = 5

// `env` is the command's whole environment. It is never written to disk.
const options = await takeOrders<RunOptions>()
// Relative paths, so that a folder which was deleted is not made again, nor a new one of its name written to.
const folder = '.'
const { timeoutMs = Infinity, env = {} } = options

const hooks = runCommand(keptProcesses(), options, env)
const stop = (reason: string): void => hooks.cancel(reason)
const mirror = new Mirror(hooks.log, filesOf(folder).output)
const needsRoom = (): boolean => mirror.fault !== undefined && isDiskFull(mirror.fault)
const catchUp = (): void => {
  mirror.catchUp()
  if (needsRoom()) callForRoom(folder)
}
hooks.log.watch(catchUp)
onMessage(stop)
setInterval(() => {
  // This process is as old as the job.
  if (performance.now() >= timeoutMs) stop(`timed out after ${timeoutMs} ms`)
  if (!isReachable()) stop('its folder was deleted')
  if (mirror.fault) catchUp()
}, tickMs)
for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP'])
  process.on(signal, () => stop(`its keeper got ${signal}`))

const outcome = { ...(await hooks.done), finishedAt: Date.now() }
for (let ticks = 0; needsRoom() && ticks < ticksForRoom; ticks++) await sleep(tickMs)
attempt(() => flush(mirror.folder))
// A disk that copies on write can refuse even the room that was reserved.
while (isReachable()) {
  try {
    writeEnding(folder, outcome, mirror)
    break
  } catch (error) {
    if (!isDiskFull(error)) throw error
    callForRoom(folder)
    await sleep(tickMs)
  }
}
process.exit(0)
