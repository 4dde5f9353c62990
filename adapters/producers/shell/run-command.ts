import type { JobHooks, JobOutcome, OutputLog } from '../../../actors/index.js'
import { maskStream } from '../../credentials/mask.js'
import { secretsNamed } from '../../credentials/withhold.js'
import type { Leftovers } from '../../process/leftovers.js'
import { defaultGraceMs, type ProcessHost, type ProcessTree } from '../../process/process-host.js'
import { Enclosure } from '../../sandbox/enclosure.js'
import type { Policy } from '../../sandbox/policy.js'
import { outcomeIn } from './confined.js'
import { outcomeOf, outcomeOfLeftovers, unstarted } from './ending.js'
import type { Typed } from './input.js'
import type { ShellJobOptions } from './options.js'
import { createSpillingLog } from './spill.js'
import { answerQueries } from './terminal-queries.js'
import { terminalOf } from './terminal-size.js'

/** The hooks that a command and its leftovers both have. */
export type Work = Required<Pick<JobHooks, 'cancel' | 'done' | 'hasProcess' | 'pid' | 'pressCtrlC'>> & {
  log: OutputLog
}

export interface RunningCommand extends Pick<ProcessTree, 'stdin' | 'terminalPath' | 'started'> {
  work: Work
  /** For input that has been admitted. `onTaken` is called once it no longer waits in this process. */
  send(this: void, typed: Typed, onTaken?: () => void): void
}

/** Takes on what a command left running, and gives the command's ending. If it throws, the leftovers are stopped. */
export type Adopt = (leftovers: Leftovers, work: Work) => JobOutcome

/** A command's options, with its sandbox as the host has worked it out. */
export type RunOptions = Omit<ShellJobOptions, 'sandbox'> & { policy?: Policy | undefined }

/** Runs the command as a child of this process, with exactly this environment. */
export function runCommand(
  host: ProcessHost,
  options: RunOptions,
  env: NodeJS.ProcessEnv,
  adopt: Adopt,
): RunningCommand {
  const { command, cwd, graceMs = defaultGraceMs, stdin, keepDescendants = false, adoptLeftovers } = options
  const terminal = terminalOf(options)
  let log = createSpillingLog(options, host)
  const enclosure = options.policy && new Enclosure(host, options.policy)
  let noteQueries = terminal && answerQueries(log, terminal, () => tree.stdin)
  const mask = maskStream(secretsNamed(env, options.maskEnv), (bytes) => {
    log.write(bytes)
    noteQueries?.(bytes)
  })
  let stopReason: string | undefined
  /** What follows a Ctrl-C waits for it. */
  let interrupted: Promise<void> | undefined
  let endEarly!: (outcome: JobOutcome) => void

  const workOn = (log: OutputLog, done: Work['done']): Work => ({
    log,
    done,
    hasProcess: tree.hasProcess,
    pid: tree.pid,
    cancel(reason) {
      stopReason ??= reason || 'stopped on request'
      tree.stop(stopReason === 'received SIGINT' ? 'SIGINT' : 'SIGTERM')
    },
    pressCtrlC() {
      interrupted = interrupted ? interrupted.then(tree.interrupt) : tree.interrupt()
    },
  })

  const explained = (outcome: JobOutcome) => (enclosure ? outcomeIn(enclosure, outcome, log) : outcome)

  const handOver = (leftovers: Leftovers): boolean => {
    mask.flush()
    const nextLog = createSpillingLog(options, host)
    const done = ended
      .then(() => tree.ended)
      .then((ending) => explained(outcomeOfLeftovers(ending, stopReason)), unstarted)
    try {
      endEarly(explained(adopt(leftovers, workOn(nextLog, done))))
    } catch {
      // The command's ending will say that they were stopped.
      return false
    }
    log = nextLog
    noteQueries = undefined
    return true
  }

  const tree: ProcessTree = host.spawn({
    script: command,
    cwd: cwd || undefined,
    env,
    input: terminal ?? (stdin ? 'pipe' : 'none'),
    graceMs,
    keepDescendants,
    wrap: enclosure?.wrap,
    adopt: adoptLeftovers ? handOver : undefined,
    onOutput: mask.write,
  })
  const ended = tree.ended
    .finally(mask.flush)
    .then((ending) => outcomeOf(ending, stopReason, interrupted !== undefined), unstarted)
    .then(explained)
    .finally(keepDescendants ? undefined : enclosure?.close)
  const done = Promise.race([ended, new Promise<JobOutcome>((resolve) => (endEarly = resolve))])
  const write = ({ text, close }: Typed, onTaken?: () => void): void => {
    tree.stdin?.write(text, onTaken)
    if (close) tree.stdin?.end()
  }
  return {
    work: workOn(log, done),
    stdin: tree.stdin,
    terminalPath: tree.terminalPath,
    started: tree.started,
    send(typed, onTaken) {
      if (interrupted && terminal) interrupted = interrupted.then(() => write(typed, onTaken))
      else write(typed, onTaken)
    },
  }
}
