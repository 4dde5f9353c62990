import type { Command } from 'commander'
import type { Remote, ServerOptions } from '../../producers/remote/index.js'
import { messageOf } from '../../text/wording.js'
import { duration } from './arguments.js'

export interface RemoteFlags {
  redis?: string
  queue?: string
  lostAfterMs?: number
  maxPauseMs?: number
}

export function addRemoteFlags(command: Command): Command {
  return command
    .option('--redis <url>', 'send the commands to workers, through this Valkey or Redis server')
    .option('--queue <name>', 'the queue that the workers serve (default: default)')
    .option('--lost-after-ms <ms>', 'when a disconnected worker or server is gone (default: 15000)', duration)
    .option('--max-pause-ms <ms>', 'when a silent but connected one is gone (default: 10m)', duration)
    .hook('preAction', checkRemoteFlags)
}

export async function checkRemoteFlags(command: Command): Promise<void> {
  const flags = command.opts<RemoteFlags>()
  const { redis, queue, lostAfterMs, maxPauseMs } = flags
  if (redis === undefined) {
    if ((queue ?? lostAfterMs ?? maxPauseMs) !== undefined)
      command.error('--queue, --lost-after-ms and --max-pause-ms need --redis')
    return
  }
  const { settingsFrom } = await import('../../producers/remote/settings.js')
  try {
    settingsFrom({ ...serverFrom(flags), lostAfterMs, maxPauseMs })
  } catch (error) {
    command.error(
      messageOf(error).replace('lostAfterMs', '--lost-after-ms').replace('maxPauseMs', '--max-pause-ms'),
    )
  }
}

/** The password can come from the environment, where a list of processes does not show it. */
export function serverFrom({ redis, queue }: RemoteFlags): ServerOptions {
  return { url: redis!, queue, password: process.env['XSTATE_JOBS_REDIS_PASSWORD'] }
}

export async function remoteFrom(flags: RemoteFlags): Promise<Remote | undefined> {
  if (flags.redis === undefined) return undefined
  const { connectRemote } = await import('../../producers/remote/index.js')
  const { lostAfterMs, maxPauseMs } = flags
  return connectRemote({ ...serverFrom(flags), lostAfterMs, maxPauseMs })
}
