import type { Writable } from 'node:stream'
import type { JobHooks, OutputLog } from '../../../actors/index.js'
import { defaultGraceMs, type ProcessHost } from '../../process/process-host.js'
import { Enclosure } from '../../sandbox/enclosure.js'
import type { Policy } from '../../sandbox/policy.js'
import { outcomeIn } from './confined.js'
import { outcomeOf, unstarted } from './ending.js'
import type { ShellJobOptions } from './options.js'
import { createSpillingLog } from './spill.js'

const mostUnreadInputBytes = 4 * 1024 * 1024

/** A command's options, with its sandbox as the host has worked it out. */
export type RunOptions = Omit<ShellJobOptions, 'sandbox'> & { policy?: Policy | undefined }

/** Runs the command as a child of this process, with exactly this environment. */
export function runCommand(
  host: ProcessHost,
  options: RunOptions,
  env: NodeJS.ProcessEnv,
): JobHooks & { log: OutputLog } {
  const { command, cwd, graceMs = defaultGraceMs, stdin = false, keepDescendants = false } = options
  const log = createSpillingLog(options, host)
  const enclosure = options.policy && new Enclosure(host, options.policy)
  const tree = host.spawn({
    script: command,
    cwd: cwd || undefined,
    env,
    stdin,
    graceMs,
    keepDescendants,
    onOutput: log.write,
    wrap: enclosure?.wrap,
  })
  let firstReason: string | undefined
  return {
    log,
    hasProcess: tree.hasProcess,
    cancel(reason) {
      firstReason ??= reason || 'stopped on request'
      tree.stop()
    },
    done: tree.ended
      .then((ending) => outcomeOf(ending, firstReason), unstarted)
      .then((outcome) => (enclosure ? outcomeIn(enclosure, outcome, log) : outcome))
      .finally(keepDescendants ? undefined : enclosure?.close),
    ...(tree.stdin && { input: (text, { close }) => send(tree.stdin!, text, close) }),
  }
}

function send(stdin: Writable, text: string, close: boolean): void {
  if (!stdin.writable) throw new Error('its stdin is closed')
  if (stdin.writableLength + Buffer.byteLength(text) > mostUnreadInputBytes) {
    throw new Error('more than 4 MiB of input would be waiting unread; send less, or wait for it to be read')
  }
  if (close) stdin.end(text)
  else stdin.write(text)
}
