import { closeSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname } from 'node:path'
import type { Writable } from 'node:stream'
import type { TerminalSize } from '../../actors/index.js'
import { openFifo, type Fifo } from './fifo.js'
import { startHolder, type Held } from './holder.js'
import { inputPipe } from './input-pipe.js'
import { LeaderLine } from './leader-line.js'
import { Membership } from './membership.js'
import { OutputPipe, type OnOutput } from './output-pipe.js'
import { ProcessTable } from './process-table.js'
import {
  followTree,
  type EndingOptions,
  type ProcessTree,
  type Started,
  type TreeEnding,
} from './process-tree.js'
import { Scratch, scratchRootOf } from './scratch.js'
import { spawnBash, type Bash, type BashOptions } from './spawn-bash.js'
import { killWaitMs } from './sweep.js'
import { openTerminal, type Terminal } from './terminal.js'
import { Watchdog, type WatchdogOptions } from './watchdog.js'

export type { ProcessTree, TreeEnding }

export interface TreeOptions extends BashOptions, EndingOptions {
  /** A program can open a `pipe` as /dev/stdin, and a `socket` is quicker to make. A size asks for a terminal. */
  input: 'none' | 'socket' | 'pipe' | TerminalSize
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

  /** The folder that holds the scratch folders in this temporary one. It stays for as long as this host does. */
  scratchRootIn(parent: string): string {
    const folder = this.#scratch.folderIn(parent)
    return dirname(folder) === scratchRootOf(parent) ? dirname(folder) : folder
  }

  spawn(options: TreeOptions): ProcessTree {
    const pipes: OutputPipe[] = []
    let bash: Bash | undefined
    let terminal: Terminal | undefined
    try {
      this.#table.reserve()
      this.#lifeline ??= this.#scratch.createFifo(openFifo)
      const tag = this.#watchdog.nextTag()
      const startedAt = performance.now()
      try {
        for (const onOutput of [options.onOutput, options.onErrorOutput]) {
          if (onOutput) pipes.push(new OutputPipe(this.#table, this.#scratch, onOutput))
        }
        const [outputFd, errorFd] = [pipes[0]!.writeFd, pipes.at(-1)!.writeFd]
        const { input } = options
        if (typeof input === 'string') {
          // Without /proc, /dev/stdin opens whatever it is.
          const kind = input === 'pipe' && !this.#table.available ? 'socket' : input
          bash = spawnBash(options, tag, { input: kind, outputFd, errorFd })
        } else {
          const { fd } = (terminal = openTerminal(input, outputFd))
          bash = spawnBash(options, tag, { input: fd, outputFd: fd, errorFd: fd })
        }
      } finally {
        if (terminal) closeSync(terminal.fd)
        for (const pipe of pipes) closeSync(pipe.writeFd)
      }
      // Not execa's own message, which quotes the command.
      if (bash.child.pid === undefined)
        return unstarted(
          pipes,
          bash.child.then(({ cause }) => cause),
        )
      const membership = new Membership(bash.child.pid, tag, startedAt)
      return this.#run(bash, { membership, pipes, terminal }, options)
    } catch (error) {
      bash?.child.kill('SIGKILL')
      return unstarted(
        pipes,
        Promise.resolve(bash?.child).then(() => error),
      )
    } finally {
      for (const pipe of pipes) closeSync(pipe.drainFd)
    }
  }

  /** The leader proceeds last, which leaves no moment at which a command runs and the host could die unprepared. */
  #run(
    { child, inputs, socket }: Bash,
    { membership, pipes, terminal }: Pick<Started, 'membership' | 'pipes' | 'terminal'>,
    options: TreeOptions,
  ): ProcessTree {
    const { available, root } = this.#table
    const watch = this.#watchdog.watch(membership, options.graceMs)
    try {
      const hold = (held: Held) => startHolder(held, this.#lifeline!.readFd, available ? root : '')
      for (const pipe of pipes) pipe.hold((drainFd) => hold({ drainFd }))
      const inputsHolder = inputs.length > 0 ? hold({ drainFd: pipes[0]!.drainFd, inputs }) : undefined
      const leader = new LeaderLine(socket, terminal !== undefined, (pid) => {
        membership.addCommand(pid)
        watch.update()
      })
      let stdin: Writable | undefined = terminal?.keys ?? child.stdin?.on('error', () => {})
      if (options.input === 'pipe' && !stdin) stdin = inputPipe(leader, `${root}/${child.pid}/fd`, hold)
      else leader.proceed()
      const started = { child, membership, pipes, terminal, stdin, leader, inputsHolder, watch }
      return followTree(this.#table, started, options)
    } catch (error) {
      watch.end()
      throw error
    }
  }
}

function unstarted(pipes: OutputPipe[], cause: Promise<unknown>): ProcessTree {
  for (const { socket } of pipes) socket.destroy()
  const ended = cause.then((error) => Promise.reject(error))
  return {
    stdin: undefined,
    terminalPath: undefined,
    stop() {},
    async interrupt() {},
    hasProcess: () => false,
    pid: () => undefined,
    started: Promise.resolve(undefined),
    ended,
  }
}

export const processes = new ProcessHost()

export const defaultGraceMs = 3000

/** Long enough for a sweep to give up by itself, and say what survived, before the registry gives up on it. */
export function stopTimeoutFor(graceMs: number): number {
  return Math.max(30_000, graceMs + 2 * killWaitMs)
}

export function describeExit({ exitCode, signal }: Pick<TreeEnding, 'exitCode' | 'signal'>): string {
  return signal ? `signal: ${signal}` : `exit code: ${exitCode}`
}
