import { resolve } from 'node:path'
import type { JobHooks } from '../../../actors/index.js'
import { commandEnvironment, isPassed } from '../../credentials/withhold.js'
import type { Placed } from '../../sandbox/options.js'
import { narrowed, rootedAt } from '../../sandbox/policy.js'
import { messageOf } from '../../text/wording.js'
import { shellJob, type ShellJobOptions } from '../shell/index.js'
import { ordersVersion, type Orders } from './orders.js'
import { ignore, type Server } from './server.js'

/** What a worker sets for every command that it runs. */
export interface CommandSettings {
  cwd: string
  passEnv: readonly string[]
  env: ShellJobOptions['env']
  sandbox: Placed | undefined
}

/** Never throws. A command that cannot start gives a failed job that says why. */
export function startCommand(server: Server, settings: CommandSettings, orders: Orders): JobHooks {
  try {
    if (orders.version > ordersVersion)
      throw new Error('it comes from a newer xstate-jobs; upgrade the worker')
    const { command, file, args, captureStdout, maxStdoutBytes, graceMs, maxLogBytes } = orders
    const { env, maskEnv } = environmentFor(server, settings, orders)
    return shellJob({
      ...(file === undefined ? { command: command! } : { file, args }),
      captureStdout,
      maxStdoutBytes,
      cwd: resolve(settings.cwd, orders.cwd ?? '.'),
      env,
      maskEnv: [...maskEnv, ...(orders.maskEnv ?? [])],
      sandbox: sandboxFor(settings, orders),
      graceMs,
      maxLogBytes,
    }).run()
  } catch (error) {
    const detail = `could not start: ${messageOf(error)}`
    return { cancel: ignore, done: Promise.resolve({ status: 'failed', detail }) }
  }
}

function environmentFor(server: Server, { passEnv, env }: CommandSettings, orders: Orders) {
  // A variable such as REDIS_URL can hold the server's password without a name that looks like a credential's.
  const withheld = Object.entries(process.env)
    .filter(([name, value = '']) => server.revealsPassword(value) && !isPassed(name, passEnv))
    .map(([name]) => [name, undefined] as const)
  const ordered = Object.entries(orders.env).map(([name, value]) => [name, value ?? undefined] as const)
  return commandEnvironment(passEnv, {
    ...Object.fromEntries(withheld),
    ...env,
    ...Object.fromEntries(ordered),
  })
}

/** A job's sandbox can only narrow the worker's. */
function sandboxFor({ cwd, sandbox }: CommandSettings, orders: Orders) {
  const ordered = orders.sandbox && rootedAt(cwd, orders.sandbox)
  return sandbox && ordered ? narrowed(sandbox, ordered) : (sandbox ?? ordered)
}
