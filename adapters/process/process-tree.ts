import type { Writable } from 'node:stream'
import type { ResultPromise } from 'execa'
import { within } from '../flow/within.js'
import type { Holder } from './holder.js'
import { groupExists, Membership } from './membership.js'
import type { OutputPipe } from './output-pipe.js'
import type { ProcessTable } from './process-table.js'
import { sweep, untouched, type SweepReport } from './sweep.js'

export interface TreeEnding extends SweepReport {
  exitCode: number | undefined
  signal: string | undefined
}

export interface ProcessTree {
  readonly stdin: Writable | undefined
  stop(this: void): void
  /** Whether a stop would reach this process. */
  hasProcess(this: void, pid: number): boolean
  /** Resolves when the whole tree is gone and its output is delivered. Rejects only if nothing was started. */
  readonly ended: Promise<TreeEnding>
}

export interface EndingOptions {
  graceMs: number
  keepDescendants?: boolean
  /** How long what a finished command left behind may go on writing, as `> >(tee log)` does. Default: 250. */
  lingerMs?: number
}

interface Started {
  child: ResultPromise
  tag: number | undefined
  pipes: OutputPipe[]
  holder: Holder
  unwatch(this: void): void
}

const keptPollMs = 1000

/** Sees a started tree to its end. */
export function followTree(table: ProcessTable, started: Started, options: EndingOptions): ProcessTree {
  const { child, tag, pipes, holder, unwatch } = started
  const { graceMs, keepDescendants, lingerMs = 250 } = options
  const membership = new Membership(child.pid!, tag)
  const closed = Promise.all(pipes.map((pipe) => pipe.closed))
  const exit = new Promise((resolve) => child.once('exit', () => resolve((membership.leaderExited = true))))
  const lingered = exit.then(() => {
    for (const pipe of pipes) pipe.expectEnd()
    return within(lingerMs, closed)
  })
  let stop!: () => void
  const stopAsked = new Promise<'stop'>((resolve) => (stop = () => resolve('stop')))

  const end = async (): Promise<TreeEnding> => {
    const keep = (await Promise.race([stopAsked, lingered])) !== 'stop' && keepDescendants
    const report = keep ? untouched : await sweep(table, membership, graceMs, exit)
    if (report.survivors.includes(membership.leader)) child.unref()
    else await exit
    if (keep) whenGroupEnds(membership.leader, unwatch)
    else unwatch()
    child.stdin?.destroy()
    const finished = await Promise.all(pipes.map((pipe) => pipe.finish()))
    const released = closed.then(holder.release)
    if (finished.every(Boolean)) await released
    else holder.unref()
    return { ...report, exitCode: child.exitCode ?? undefined, signal: child.signalCode ?? undefined }
  }
  const hasProcess = (pid: number) => membership.find(table.now()).some((member) => member.pid === pid)
  return { stdin: child.stdin ?? undefined, stop, hasProcess, ended: end() }
}

/** Until then the watchdog must know of the group, and soon after, its number may be a stranger's. */
function whenGroupEnds(group: number, then: () => void): void {
  if (groupExists(group)) setTimeout(whenGroupEnds, keptPollMs, group, then).unref()
  else then()
}
