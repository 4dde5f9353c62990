// How a host starts a persistent command, or finds one again.
import { resolve } from 'node:path'
import type { JobHooks, JobOutcome, PersistentProducer } from '../../../actors/index.js'
import { makeFolder } from '../../disk/make-folder.js'
import { builtFile } from '../../package/built-file.js'
import { withRoom } from '../../disk/old-logs.js'
import { startKeeper } from '../../process/keeper.js'
import { followKeeper, type Ticket } from './follow-keeper.js'
import { reserveEnding } from './keeper-ending.js'
import { filesOf } from './keeper-files.js'
import { prepareInput } from './keeper-input.js'
import type { RunOptions } from './run-command.js'
import type { LogLimits } from './spill.js'

const notRun: JobOutcome = { status: 'failed', detail: 'the command was not run' }

export const persistentShell: PersistentProducer = {
  name: 'shell',
  reattach: (ticket, { folder }) => followKeeper(folder, ticket as Ticket),
}

export function runPersistent(options: RunOptions, env: NodeJS.ProcessEnv, folder: string): JobHooks {
  const { command, file, args, cwd = '.', timeoutMs, graceMs, maxLogBytes, maxTotalLogBytes } = options
  const { stdin, tty, adoptLeftovers, policy, maskEnv, captureStdout, maxStdoutBytes } = options
  const input = tty ? 'terminal' : stdin ? 'pipe' : 'none'
  const limits: LogLimits = { maxLogBytes, maxTotalLogBytes }
  const orders: RunOptions = {
    command,
    file,
    args,
    captureStdout,
    maxStdoutBytes,
    cwd: resolve(cwd),
    env,
    maskEnv,
    timeoutMs,
    graceMs,
    stdin,
    tty,
    adoptLeftovers,
    policy,
    ...limits,
  }
  withRoom(folder, () => {
    makeFolder(folder)
    reserveEnding(folder)
    prepareInput(folder)
  })
  const give = startKeeper(builtFile('adapters/producers/shell/keeper.cjs'), folder, filesOf(folder))
  const network = policy?.network === false && { networkIsOff: true }
  const hooks = followKeeper(folder, {
    producer: 'shell',
    input,
    ...(tty && { resizes: true }),
    ...limits,
    ...network,
  } as Ticket)
  let stage: 'waiting' | 'committed' | 'withdrawn' = 'waiting'
  const decide = (decision: typeof stage): void => {
    if (stage !== 'waiting') return
    stage = decision
    give(decision === 'committed' ? orders : undefined)
  }
  return {
    ...hooks,
    cancel(reason) {
      decide('withdrawn')
      hooks.cancel(reason)
    },
    done: hooks.done.then((outcome) => (stage === 'committed' ? outcome : notRun)),
    persistence: { ...hooks.persistence, commit: () => decide('committed') },
  }
}
