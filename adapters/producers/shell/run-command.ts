import type { JobHooks, JobOutcome, OutputLog, TerminalSize } from '../../../actors/index.js'
import { maskStream } from '../../credentials/mask.js'
import { secretsNamed } from '../../credentials/withhold.js'
import type { Leftovers } from '../../process/leftovers.js'
import { portHook } from '../../process/port.js'
import { defaultGraceMs, type ProcessHost, type ProcessTree } from '../../process/process-host.js'
import { resizeTerminal } from '../../process/terminal.js'
import { Enclosure } from '../../sandbox/enclosure.js'
import type { Policy } from '../../sandbox/policy.js'
import { CapturedStdout } from './captured-stdout.js'
import { outcomeIn } from './confined.js'
import { outcomeOf, outcomeOfLeftovers, unstarted } from './ending.js'
import type { Typed } from './input.js'
import type { Runnable, ShellSettings } from './options.js'
import { outcomeOfProgram, scriptOf } from './program.js'
import { createSpillingLog } from './spill.js'
import { answerQueries } from './terminal-queries.js'
import { terminalOf } from './terminal-size.js'

/** The hooks that a command and its leftovers both have. */
export type Work = Required<
  Pick<JobHooks, 'cancel' | 'done' | 'hasProcess' | 'hasPort' | 'pid' | 'pressCtrlC'>
> & {
  log: OutputLog
}

export interface RunningCommand extends Pick<ProcessTree, 'stdin' | 'terminalPath' | 'started'> {
  work: Work
  /** For input that has been admitted. `onTaken` is called once it no longer waits in this process. */
  send(this: void, typed: Typed, onTaken?: () => void): void
  resize(this: void, size: TerminalSize): void
}

/** Takes on what a command left running, and gives the command's ending. If it throws, the leftovers are stopped. */
export type Adopt = (leftovers: Leftovers, work: Work) => JobOutcome

/** A command's options, with its sandbox as the host has worked it out. */
export type RunOptions = Omit<ShellSettings, 'sandbox'> & Runnable & { policy?: Policy | undefined }

/** Runs the command as a child of this process, with exactly this environment. */
export function runCommand(
  host: ProcessHost,
  options: RunOptions,
  env: NodeJS.ProcessEnv,
  adopt: Adopt,
): RunningCommand {
  const { file, cwd, graceMs = defaultGraceMs, stdin, keepDescendants = false, adoptLeftovers } = options
  let terminal = terminalOf(options)
  let log = createSpillingLog(options, host)
  const enclosure = options.policy && new Enclosure(host, options.policy, options.command ?? file)
  let noteQueries =
    terminal &&
    answerQueries(
      log,
      () => terminal!,
      () => tree.stdin,
    )
  const secrets = secretsNamed(env, options.maskEnv)
  const captured = options.captureStdout ? new CapturedStdout(cancel, options.maxStdoutBytes) : undefined
  const mask = maskStream(secrets, (bytes) => {
    log.write(bytes)
    captured?.write(bytes)
    noteQueries?.(bytes)
  })
  const errorMask = captured && maskStream(secrets, (bytes) => log.write(bytes))
  const flush = (): void => {
    mask.flush()
    errorMask?.flush()
  }
  const hasPort = portHook((pid) => tree.hasProcess(pid), { networkIsOff: options.policy?.network === false })
  let hasBegun = false
  let stopReason: string | undefined
  /** What follows a Ctrl-C waits for it. */
  let interrupted: Promise<void> | undefined
  let endEarly!: (outcome: JobOutcome) => void

  function cancel(reason?: string): void {
    stopReason ??= reason || 'stopped on request'
    tree.stop(stopReason === 'received SIGINT' ? 'SIGINT' : 'SIGTERM')
  }

  const workOn = (log: OutputLog, done: Work['done']): Work => ({
    log,
    done,
    hasProcess: tree.hasProcess,
    pid: tree.pid,
    hasPort,
    cancel,
    pressCtrlC() {
      interrupted = interrupted ? interrupted.then(tree.interrupt) : tree.interrupt()
    },
  })

  const explained = (outcome: JobOutcome) =>
    enclosure ? outcomeIn(enclosure, outcome, log, hasBegun) : outcome

  const handOver = (leftovers: Leftovers): boolean => {
    flush()
    if (stopReason) return false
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
    ...scriptOf(options),
    cwd: cwd || undefined,
    env,
    input: terminal ?? (stdin ? 'pipe' : 'none'),
    graceMs,
    keepDescendants,
    wrap: enclosure?.wrap,
    adopt: adoptLeftovers ? handOver : undefined,
    onOutput: mask.write,
    ...(errorMask && { onErrorOutput: errorMask.write }),
  })
  void tree.started.then((pid) => (hasBegun = pid !== undefined))
  const ended = tree.ended
    .finally(flush)
    .then((ending) => outcomeOf(ending, stopReason, interrupted !== undefined), unstarted)
    .then((outcome) => (file === undefined ? outcome : outcomeOfProgram(file, outcome, log)))
    .then(explained)
    .finally(keepDescendants ? undefined : enclosure?.close)
  const done = Promise.race([ended, new Promise<JobOutcome>((resolve) => (endEarly = resolve))]).then(
    (outcome) => captured?.addTo(outcome) ?? outcome,
  )
  const write = ({ text, close }: Typed, onTaken?: () => void): void => {
    tree.stdin?.write(text, onTaken)
    if (close) tree.stdin?.end()
  }
  return {
    work: workOn(log, done),
    stdin: tree.stdin,
    terminalPath: tree.terminalPath,
    started: tree.started,
    resize(size) {
      // The path of a terminal that has closed may be another's by now.
      if (!tree.terminalPath || !tree.stdin?.writable) throw new Error('its terminal has closed')
      resizeTerminal(tree.terminalPath, size)
      terminal = size
    },
    send(typed, onTaken) {
      if (interrupted && terminal) interrupted = interrupted.then(() => write(typed, onTaken))
      else write(typed, onTaken)
    },
  }
}
