// The host's side of a persistent command: it starts a keeper, or finds one, and follows its files.
import { mkdirSync } from 'node:fs'
import { resolve } from 'node:path'
import type { JobHooks, JobOutcome, Persistence, PersistentProducer } from '../../../actors/index.js'
import { builtFile } from '../../package/built-file.js'
import { withRoom } from '../../disk/old-logs.js'
import { copyOutput, outputIn } from '../../disk/output-files.js'
import { KeeperLine, startKeeper } from '../../process/keeper.js'
import { keeperHasProcess } from '../../process/kept-process.js'
import { readEnding, reserveEnding } from './keeper-ending.js'
import { answerCallForRoom, filesOf } from './keeper-files.js'
import type { RunOptions } from './run-command.js'
import { createSpillingLog, type LogLimits } from './spill.js'

type Ticket = { producer: 'shell'; maxLogBytes?: number; maxTotalLogBytes?: number }

const pollMs = 50
const passingFaults = ['EMFILE', 'ENFILE', 'EAGAIN']
const notRun: JobOutcome = { status: 'failed', detail: 'the command was not run' }

export const persistentShell: PersistentProducer = {
  name: 'shell',
  reattach: (ticket, { folder }) => follow(folder, ticket as Ticket),
}

export function runPersistent(options: RunOptions, env: NodeJS.ProcessEnv, folder: string): JobHooks {
  const { command, cwd = '.', timeoutMs, graceMs, policy, maxLogBytes, maxTotalLogBytes } = options
  const limits: LogLimits = { maxLogBytes, maxTotalLogBytes }
  const orders: RunOptions = { command, cwd: resolve(cwd), env, timeoutMs, graceMs, policy, ...limits }
  withRoom(folder, () => {
    mkdirSync(folder, { recursive: true, mode: 0o700 })
    reserveEnding(folder)
  })
  const give = startKeeper(builtFile('adapters/producers/shell/keeper-main.js'), folder, filesOf(folder).pipe)
  const hooks = follow(folder, { producer: 'shell', ...limits } as Ticket)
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

function follow(folder: string, ticket: Ticket): JobHooks & { persistence: Persistence } {
  const files = filesOf(folder)
  const log = createSpillingLog(ticket)
  const line = new KeeperLine(files.pipe)
  let stopReason: string | undefined
  let timer: NodeJS.Timeout | undefined

  const reach = (): boolean => {
    const alive = line.reach(stopReason)
    stopReason = undefined
    return alive
  }
  // In this order, so that a keeper which is seen to have gone has left all that it ever will.
  const look = (): JobOutcome | undefined => {
    const alive = reach()
    copyOutput(outputIn(files.output), log)
    if (!alive) return readEnding(folder, log)
    answerCallForRoom(folder)
    return undefined
  }
  const done = new Promise<JobOutcome>((settle) => {
    const poll = (): void => {
      try {
        const outcome = look()
        if (outcome) return settle(outcome)
      } catch (error) {
        const { code = '', message } = error as NodeJS.ErrnoException
        if (!passingFaults.includes(code)) {
          return settle({ status: 'failed', detail: `lost: ${message}; work may be orphaned` })
        }
      }
      timer = setTimeout(poll, pollMs)
    }
    poll()
  }).finally(() => line.close())
  return {
    log,
    done,
    hasProcess: (pid) => keeperHasProcess(files.pipe, pid),
    cancel(reason) {
      stopReason ??= reason || 'stopped on request'
      try {
        // At once, for the host may not live until the next poll.
        reach()
      } catch {
        // That poll tries again, and judges the fault.
      }
    },
    persistence: {
      ticket,
      commit() {},
      detach() {
        clearTimeout(timer)
        line.close()
      },
    },
  }
}
