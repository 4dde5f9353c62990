import type { Writable } from 'node:stream'
import type { ResultPromise } from 'execa'
import { within } from '../flow/within.js'
import type { Holder } from './holder.js'
import { NoInputPipe } from './input-pipe.js'
import { interruptGroups, interruptTerminal } from './interrupt.js'
import type { Exit, LeaderLine } from './leader-line.js'
import { firstLeftover, leftoversEnd, leftoversOf, watchKept, type Leftovers } from './leftovers.js'
import type { Membership } from './membership.js'
import type { OutputPipe } from './output-pipe.js'
import type { ProcessTable } from './process-table.js'
import { sweep, untouched, type StopSignal, type SweepReport } from './sweep.js'
import type { Terminal } from './terminal.js'
import type { Watch } from './watchdog.js'

export interface TreeEnding extends SweepReport, Exit {}

export interface ProcessTree {
  readonly stdin: Writable | undefined
  readonly terminalPath: string | undefined
  stop(this: void, signal?: StopSignal): void
  /** Does what Ctrl-C does. Input that is written before this resolves may be thrown away. */
  interrupt(this: void): Promise<void>
  /** Whether a stop would reach this process. */
  hasProcess(this: void, pid: number): boolean
  /** The command's own process while that runs, and then one of those that it left running. */
  pid(this: void): number | undefined
  /** Resolves once the command has begun, or never will. */
  readonly started: Promise<number | undefined>
  /** Resolves when the whole tree is gone and its output is delivered. Rejects only if nothing was started. */
  readonly ended: Promise<TreeEnding>
}

export interface EndingOptions {
  graceMs: number
  keepDescendants?: boolean
  /** Is offered what a command left running as it exited. If it says yes, the tree goes on until that has ended. */
  adopt?: ((leftovers: Leftovers) => boolean) | undefined
  /** How long what a finished command left behind may go on writing, as `> >(tee log)` does. Default: 250. */
  lingerMs?: number
}

export interface Started {
  child: ResultPromise
  membership: Membership
  pipes: OutputPipe[]
  stdin: Writable | undefined
  terminal: Terminal | undefined
  leader: LeaderLine
  inputsHolder: Holder | undefined
  watch: Watch
}

/** A terminal's relay needs this long only if a process outside the job has the terminal open. */
const relayWaitMs = 2000

/** Sees a started tree to its end. */
export function followTree(table: ProcessTable, started: Started, options: EndingOptions): ProcessTree {
  const { child, membership, pipes, stdin, terminal, leader, inputsHolder, watch } = started
  const { graceMs, keepDescendants, adopt, lingerMs = 250 } = options
  const closed = Promise.all(pipes.map((pipe) => pipe.closed))
  const exit = new Promise((resolve) =>
    child.once('exit', () => resolve(membership.exited.add(membership.leader))),
  )
  const commandExit = exit.then(async (): Promise<Exit> => {
    if (child.signalCode) return { exitCode: undefined, signal: child.signalCode }
    // Node gives exit code 0 for a signal that it has no name for, so only the leader's own word counts.
    const ended = await leader.ended
    if (ended) membership.exited.add(membership.command!)
    return ended ?? { exitCode: undefined, signal: 'unknown' }
  })
  const lingered = exit.then(() => {
    for (const pipe of pipes) pipe.expectEnd()
    return within(lingerMs, closed)
  })
  let stopSignal: StopSignal | undefined
  let noteStop!: () => void
  const stopAsked = new Promise<void>((resolve) => (noteStop = resolve))
  const stop = (signal: StopSignal = 'SIGTERM'): void => {
    stopSignal ??= signal
    noteStop()
  }

  const offerLeftovers = async (): Promise<void> => {
    const { exitCode } = await commandExit
    if (exitCode === undefined) return
    const members = await leftoversOf(table, membership)
    if (members.length === 0 || stopSignal) return
    for (const pipe of pipes) pipe.drain()
    const names = members.map(({ name }) => name)
    const session = table.available ? membership.leader : membership.command!
    if (!adopt!({ exitCode, names, session, tag: membership.tag })) return
    stdin?.destroy()
    await leftoversEnd(table, membership, members, stopAsked)
  }

  const end = async (): Promise<TreeEnding> => {
    await Promise.race([stopAsked, lingered])
    const keep = !stopSignal && keepDescendants
    if (adopt && !keep && !stopSignal) await offerLeftovers()
    const report = keep ? untouched : await sweep(table, membership, graceMs, exit, stopSignal)
    const ending = await commandExit
    leader.close()
    if (keep) watchKept(table, membership, watch)
    else watch.end()
    if (stdin && !stdin.closed) await new Promise((resolve) => stdin.destroy().once('close', resolve))
    if (terminal && !keep) {
      for (const pipe of pipes) pipe.expectEnd()
      await within(relayWaitMs, closed)
    }
    await Promise.all(pipes.map((pipe) => pipe.finish()))
    const released = closed.then(inputsHolder?.release)
    if (pipes.every(({ socket }) => socket.destroyed)) await released
    else inputsHolder?.unref()
    if (stdin?.errored instanceof NoInputPipe) throw stdin.errored
    return { ...report, ...ending }
  }
  const hasProcess = (pid: number) => membership.find(table.now()).some((member) => member.pid === pid)
  const pid = () => (membership.leaderExited ? firstLeftover(table, membership) : membership.command)
  const interrupt = async (): Promise<void> => {
    // Until then there is no command to hear it.
    await leader.started
    if (terminal && !membership.leaderExited) await interruptTerminal(terminal)
    else interruptGroups(table, membership)
  }
  const terminalPath = terminal?.path
  return { stdin, terminalPath, stop, interrupt, hasProcess, pid, started: leader.started, ended: end() }
}
