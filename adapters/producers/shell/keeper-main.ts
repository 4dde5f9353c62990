// The program that runs a persistent command. It is a host for that one job, so the command's tree dies with it.
import { renameSync, writeFileSync } from 'node:fs'
import type { JobOutcome } from '../../../actors/index.js'
import { mirror } from '../../output-files.js'
import { isReachable, keptProcesses, onMessage, takeOrders } from '../../process/keeper.js'
import { filesOf } from './keeper-files.js'
import type { ShellJobOptions } from './options.js'
import { runCommand } from './run-command.js'

// `env` is the command's whole environment. It is never written to disk.
const options = await takeOrders<ShellJobOptions>()
// Relative paths, so that a folder which was deleted is not made again, nor a new one of its name written to.
const files = filesOf('.')
const { timeoutMs = Infinity, env = {} } = options

const hooks = runCommand(keptProcesses(), options, env)
const stop = (reason: string): void => hooks.cancel(reason)
let outputFault: string | undefined
mirror(hooks.log, files.output, (error) => (outputFault = `output was lost: ${(error as Error).message}`))
onMessage(stop)
setInterval(() => {
  // This process is as old as the job.
  if (performance.now() >= timeoutMs) stop(`timed out after ${timeoutMs} ms`)
  if (!isReachable()) stop('its folder was deleted')
}, 100)
for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP'])
  process.on(signal, () => stop(`its keeper got ${signal}`))

const ended = await hooks.done
const detail = [ended.detail, outputFault].filter(Boolean).join('; ')
const outcome: JobOutcome = { ...ended, detail, finishedAt: Date.now() }
writeFileSync(`${files.outcome}.new`, JSON.stringify(outcome), { mode: 0o600, flush: true })
renameSync(`${files.outcome}.new`, files.outcome)
process.exit(0)
