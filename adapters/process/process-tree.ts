import type { Socket } from 'node:net'
import type { Writable } from 'node:stream'
import type { ResultPromise } from 'execa'
import { within } from '../flow/within.js'
import type { Holder } from './holder.js'
import { NoInputPipe } from './input-pipe.js'
import { interruptGroups, interruptTerminal } from './interrupt.js'
import { leftoversEnd, leftoversOf, type Leftovers } from './leftovers.js'
import { groupExists, Membership } from './membership.js'
import type { OutputPipe } from './output-pipe.js'
import type { ProcessTable } from './process-table.js'
import { sweep, untouched, type StopSignal, type SweepReport } from './sweep.js'
import type { Terminal } from './terminal.js'

export interface TreeEnding extends SweepReport {
  exitCode: number | undefined
  signal: string | undefined
}

export interface ProcessTree {
  readonly stdin: Writable | undefined
  readonly terminalPath: string | undefined
  stop(this: void, signal?: StopSignal): void
  /** Does what Ctrl-C does. Input that is written before this resolves may be thrown away. */
  interrupt(this: void): Promise<void>
  /** Whether a stop would reach this process. */
  hasProcess(this: void, pid: number): boolean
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
  tag: number | undefined
  startedAt: number
  pipes: OutputPipe[]
  stdin: Writable | undefined
  terminal: Terminal | undefined
  /** It closes as the command begins. */
  gate: Socket
  inputsHolder: Holder | undefined
  unwatch(this: void): void
}

const keptPollMs = 1000
/** A terminal's relay needs this long only if a process outside the job has the terminal open. */
const relayWaitMs = 2000

/** Sees a started tree to its end. */
export function followTree(table: ProcessTable, started: Started, options: EndingOptions): ProcessTree {
  const { child, tag, startedAt, pipes, stdin, terminal, gate, inputsHolder, unwatch } = started
  const { graceMs, keepDescendants, adopt, lingerMs = 250 } = options
  const membership = new Membership(child.pid!, tag, startedAt)
  const closed = Promise.all(pipes.map((pipe) => pipe.closed))
  const exit = new Promise((resolve) => child.once('exit', () => resolve((membership.leaderExited = true))))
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

  const offerLeftovers = async (exitCode: number): Promise<void> => {
    const members = await leftoversOf(table, membership)
    if (members.length === 0 || stopSignal) return
    for (const pipe of pipes) pipe.drain()
    const names = members.map(({ name }) => name)
    if (!adopt!({ exitCode, names, session: membership.leader, tag })) return
    stdin?.destroy()
    await leftoversEnd(table, membership, members, stopAsked)
  }

  const end = async (): Promise<TreeEnding> => {
    await Promise.race([stopAsked, lingered])
    const keep = !stopSignal && keepDescendants
    if (adopt && !keep && !stopSignal && child.exitCode !== null) await offerLeftovers(child.exitCode)
    const report = keep ? untouched : await sweep(table, membership, graceMs, exit, stopSignal)
    if (report.survivors.includes(membership.leader)) child.unref()
    else await exit
    if (keep) whenGroupEnds(membership.leader, unwatch)
    else unwatch()
    gate.destroy()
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
    return { ...report, exitCode: child.exitCode ?? undefined, signal: child.signalCode ?? undefined }
  }
  const hasProcess = (pid: number) => membership.find(table.now()).some((member) => member.pid === pid)
  const interrupt = async (): Promise<void> => {
    if (!terminal || membership.leaderExited) return interruptGroups(table, membership)
    // Until then the terminal has no foreground, and the key would be lost.
    if (!gate.closed) await new Promise((resolve) => gate.once('close', resolve))
    await interruptTerminal(terminal)
  }
  return { stdin, terminalPath: terminal?.path, stop, interrupt, hasProcess, ended: end() }
}

/** Until then the watchdog must know of the group, and soon after, its number may be a stranger's. */
function whenGroupEnds(group: number, then: () => void): void {
  if (groupExists(group)) setTimeout(whenGroupEnds, keptPollMs, group, then).unref()
  else then()
}
