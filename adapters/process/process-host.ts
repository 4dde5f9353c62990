import { closeSync } from 'node:fs'
import { tmpdir } from 'node:os'
import type { Writable } from 'node:stream'
import { within } from '../within.js'
import { Membership } from './membership.js'
import { OutputPipe, type OnOutput } from './output-pipe.js'
import { ProcessTable } from './process-table.js'
import { Scratch } from './scratch.js'
import { spawnBash, type BashOptions } from './spawn-bash.js'
import { killWaitMs, sweep, type SweepReport } from './sweep.js'
import { Watchdog, type WatchdogOptions } from './watchdog.js'

export interface TreeOptions extends BashOptions {
  graceMs: number
  keepDescendants?: boolean
  /** Gets stdout and stderr in the order in which they were written. */
  onOutput: OnOutput
  /** Gives stderr a pipe of its own, for a program whose stdout is a protocol. */
  onErrorOutput?: OnOutput
}

export interface TreeEnding extends SweepReport {
  exitCode: number | undefined
  signal: string | undefined
}

export interface ProcessTree {
  readonly stdin: Writable | undefined
  stop(this: void): void
  /** Resolves when the whole tree is gone and its output is delivered. Rejects only if nothing was started. */
  readonly ended: Promise<TreeEnding>
}

/** How long what a finished command left behind may go on writing, as `> >(tee log)` does. */
const lingerMs = 250
const untouched: SweepReport = { leaderStopped: false, found: [], forced: false, survivors: [] }

/** Runs process trees that end with their job, or with this process. It starts nothing until it is asked to. */
export class ProcessHost {
  readonly #table: ProcessTable
  readonly #watchdog: Watchdog
  readonly #scratch: Scratch

  constructor({ procRoot = '/proc', ...watchdog }: WatchdogOptions & { procRoot?: string } = {}) {
    this.#table = new ProcessTable(procRoot)
    this.#watchdog = new Watchdog(this.#table, watchdog)
    this.#scratch = new Scratch(this.#watchdog)
  }

  /**
   * This host's private temporary folder, which goes once the host has gone, however it died. Ask at each use: one
   * that was deleted is replaced, under another name. Throws if it cannot be made.
   */
  scratchFolder(): string {
    return this.#scratch.folderIn(tmpdir())
  }

  spawn(options: TreeOptions): ProcessTree {
    try {
      return this.#spawn(options)
    } catch (error) {
      return { stdin: undefined, stop() {}, ended: Promise.reject(error) }
    }
  }

  #spawn(options: TreeOptions): ProcessTree {
    const { graceMs } = options
    const watch = this.#watchdog.watch(graceMs)
    const pipes: OutputPipe[] = []
    let child: ReturnType<typeof spawnBash>
    try {
      pipes.push(new OutputPipe(this.#table, options.onOutput))
      if (options.onErrorOutput) pipes.push(new OutputPipe(this.#table, options.onErrorOutput))
      child = spawnBash(options, watch, pipes[0]!.writeFd, pipes.at(-1)!.writeFd)
    } finally {
      for (const pipe of pipes) closeSync(pipe.writeFd)
    }
    const closed = () => Promise.all(pipes.map((pipe) => pipe.closed))

    if (child.pid === undefined) {
      const ended = child.then(async ({ cause }) => {
        await closed()
        // Not execa's own message, which quotes the command.
        throw cause
      })
      return { stdin: undefined, stop() {}, ended }
    }

    const unwatch = watch.started(child.pid)
    const membership = new Membership(child.pid, watch.tag)
    const exit = new Promise((resolve) => child.once('exit', () => resolve((membership.leaderExited = true))))
    let stop!: () => void
    const stopAsked = new Promise<'stop'>((resolve) => (stop = () => resolve('stop')))

    const end = async (): Promise<TreeEnding> => {
      const cause = await Promise.race([stopAsked, exit.then(() => within(lingerMs, closed()))])
      const keep = options.keepDescendants && cause !== 'stop'
      const report = keep ? untouched : await sweep(this.#table, membership, graceMs, exit)
      if (report.survivors.includes(membership.leader)) child.unref()
      else await exit
      unwatch()
      child.stdin?.destroy()
      for (const pipe of pipes) await pipe.finish()
      return { ...report, exitCode: child.exitCode ?? undefined, signal: child.signalCode ?? undefined }
    }
    return { stdin: child.stdin ?? undefined, stop, ended: end() }
  }
}

export const processes = new ProcessHost()

export const defaultGraceMs = 3000

/** Long enough for a sweep to give up by itself, and say what survived, before the registry gives up on it. */
export function stopTimeoutFor(graceMs: number): number {
  return Math.max(30_000, graceMs + 2 * killWaitMs)
}

export function describeExit({ exitCode, signal }: TreeEnding): string {
  return signal ? `signal: ${signal}` : `exit code: ${exitCode}`
}
