// Asks Linux whether a job is blocked reading its terminal or its stdin pipe.
import { readdirSync, readFileSync, readlinkSync, statSync } from 'node:fs'
import { attempt } from '../flow/attempt.js'
import { readEntry } from './proc.js'
import type { ProcessEntry } from './process-entry.js'
import { ProcessTable } from './process-table.js'
import { waitsInTree, type ProcessWaits, type Wait } from './thread-waits.js'

/**
 * - `waiting`: the job is blocked reading its input.
 * - `listening`: it would read input, but awaits something else too, as a watcher or `ssh` does.
 * - `not-reading`: none of its processes is reading the input.
 * - `unknown`: the system does not show it.
 */
export type InputUse = 'waiting' | 'listening' | 'not-reading' | 'unknown'

interface Input {
  /** The job's first process, which leads its session. */
  leader: number
  /** The device and inode, since a sandbox has other names for the same file. */
  file: string
  isTerminal: boolean
}

/** Follows one job, and remembers what it has found out about it. */
export class InputProbe {
  #leader: ProcessEntry | undefined
  #input: Input | undefined

  /** `pid` gives a process of the job, once it has one. */
  constructor(readonly pid: () => number | undefined) {}

  look(): InputUse {
    const leader = (this.#leader ??= this.#findLeader())
    if (!leader) return 'unknown'
    const processes = waitsInTree(leader.pid)
    const input = (this.#input ??= inputOf(leader, processes))
    const readers = processes.filter(
      (one) => input && descriptorsOf(one).some((fd) => isInput(input, one.pid, fd)),
    )
    if (readers.length === 0) return processes.every(({ waits }) => waits) ? 'not-reading' : 'unknown'
    // A shell or an editor has timers and background commands while it waits for a key. A pipe is also read just to
    // learn of its end, so there the whole job must have nothing else to wait for.
    const isBlocked = input?.isTerminal
      ? !readers.every(awaitsOutside)
      : processes.every((one) => one.waits?.every(isIdle) && !awaitsOutside(one))
    return isBlocked ? 'waiting' : 'listening'
  }

  #findLeader(): ProcessEntry | undefined {
    const entryOf = (pid: number | undefined) =>
      pid ? attempt(() => readEntry('/proc', String(pid))) : undefined
    return new ProcessTable('/proc').available ? entryOf(entryOf(this.pid())?.session) : undefined
  }
}

/** A process may have any pipe for its stdin. The job's own is the one that its host or keeper holds too. */
function inputOf({ pid: leader, parent }: ProcessEntry, processes: ProcessWaits[]): Input | undefined {
  const stdinOf = (pid: number, isTerminal: boolean) => {
    const file = fileOf(pid, 0)
    return file === undefined ? undefined : { leader, file, isTerminal }
  }
  if (nameOf(leader, 0).startsWith('/dev/pts/')) return stdinOf(leader, true)
  const held = (attempt(() => readdirSync(`/proc/${parent}/fd`)) ?? []).map((fd) => nameOf(parent, fd))
  const pipes = new Set(held.filter((name) => name.startsWith('pipe:')))
  const fed = processes.find(({ pid }) => pipes.has(nameOf(pid, 0)))
  return fed && stdinOf(fed.pid, false)
}

function isInput({ leader, file, isTerminal }: Input, pid: number, fd: number): boolean {
  if (!isTerminal || nameOf(pid, fd) !== '/dev/tty') return fileOf(pid, fd) === file
  return attempt(() => readEntry('/proc', String(pid)))?.session === leader
}

/** Whether it awaits a file's change, the network or another terminal. Event loops wake themselves by Unix sockets. */
function awaitsOutside(one: ProcessWaits): boolean {
  const names = descriptorsOf(one).map((fd) => nameOf(one.pid, fd))
  if (names.some((name) => /^anon_inode:.*notify|^\/dev\/.*ptmx$/.test(name))) return true
  const sockets = names.flatMap((name) => /^socket:\[(\d+)]$/.exec(name)?.[1] ?? [])
  if (sockets.length === 0) return false
  const unixSockets = attempt(() => readFileSync(`/proc/${one.pid}/net/unix`, 'latin1'))?.split(/\s+/)
  return sockets.some((inode) => !unixSockets?.includes(inode))
}

const isIdle = ({ goesOnAlone }: Wait): boolean => !goesOnAlone

function descriptorsOf({ waits = [] }: ProcessWaits): number[] {
  return waits.flatMap(({ descriptors }) => descriptors)
}

function nameOf(pid: number, fd: number | string): string {
  return attempt(() => readlinkSync(`/proc/${pid}/fd/${fd}`)) ?? ''
}

function fileOf(pid: number, fd: number): string | undefined {
  const stats = attempt(() => statSync(`/proc/${pid}/fd/${fd}`, { bigint: true }))
  return stats && `${stats.dev}:${stats.ino}`
}
