import { closeSync } from 'node:fs'
import { tmpdir } from 'node:os'
import type { Fifo } from './fifo.js'
import { startHolder } from './holder.js'
import { OutputPipe, type OnOutput } from './output-pipe.js'
import { ProcessTable } from './process-table.js'
import { followTree, type EndingOptions, type ProcessTree, type TreeEnding } from './process-tree.js'
import { Scratch } from './scratch.js'
import { spawnBash, type Bash, type BashOptions } from './spawn-bash.js'
import { killWaitMs } from './sweep.js'
import { Watchdog, type WatchdogOptions } from './watchdog.js'

export type { ProcessTree, TreeEnding }

export interface TreeOptions extends BashOptions, EndingOptions {
  /** Gets stdout and stderr in the order in which they were written. */
  onOutput: OnOutput
  /** Gives stderr a pipe of its own, for a program whose stdout is a protocol. */
  onErrorOutput?: OnOutput
}

/** Runs process trees that end with their job, or with this process. It starts nothing until it is asked to. */
export class ProcessHost {
  readonly #table: ProcessTable
  readonly #watchdog: Watchdog
  readonly #scratch: Scratch
  /** Nothing is written to it. Its end tells the holders that the host has gone. */
  #lifeline: Fifo | undefined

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

  /** A prefix for `mkdtemp` in a sandbox's stand-in, which goes too if this host was the last to use it. */
  prefixInShared(folder: string): string {
    return this.#watchdog.clearLater(folder, 'with')
  }

  spawn(options: TreeOptions): ProcessTree {
    const pipes: OutputPipe[] = []
    let bash: Bash | undefined
    try {
      this.#table.reserve()
      this.#lifeline ??= this.#scratch.createFifo()
      const tag = this.#watchdog.nextTag()
      try {
        for (const onOutput of [options.onOutput, options.onErrorOutput]) {
          if (onOutput) pipes.push(new OutputPipe(this.#table, this.#scratch, onOutput))
        }
        bash = spawnBash(options, tag, pipes[0]!.writeFd, pipes.at(-1)!.writeFd)
      } finally {
        for (const pipe of pipes) closeSync(pipe.writeFd)
      }
      // Not execa's own message, which quotes the command.
      if (bash.child.pid === undefined)
        return unstarted(
          pipes,
          bash.child.then(({ cause }) => cause),
        )
      return this.#run(bash, tag, pipes, options)
    } catch (error) {
      bash?.child.kill('SIGKILL')
      return unstarted(
        pipes,
        Promise.resolve(bash?.child).then(() => error),
      )
    }
  }

  /** The gate opens last, which leaves no moment at which a command runs and the host could die unprepared. */
  #run(
    { child, inputs, gate }: Bash,
    tag: number | undefined,
    pipes: OutputPipe[],
    options: TreeOptions,
  ): ProcessTree {
    const { available, root } = this.#table
    const unwatch = this.#watchdog.watch(child.pid!, options.graceMs)
    try {
      const sockets = [...pipes.map(({ socket }) => socket), ...inputs]
      const holder = startHolder(sockets, this.#lifeline!.readFd, available ? root : '')
      gate.on('error', () => {}).write('\n')
      return followTree(this.#table, { child, tag, pipes, holder, unwatch }, options)
    } catch (error) {
      unwatch()
      throw error
    }
  }
}

function unstarted(pipes: OutputPipe[], cause: Promise<unknown>): ProcessTree {
  for (const { socket } of pipes) socket.destroy()
  const ended = cause.then((error) => Promise.reject(error))
  return { stdin: undefined, stop() {}, hasProcess: () => false, ended }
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
