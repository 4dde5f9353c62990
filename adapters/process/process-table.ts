import { closeSync, openSync, readlinkSync } from 'node:fs'
import { attempt } from '../flow/attempt.js'
import { descriptorsForSpawn } from './helper-programs.js'
import { readEntries, readEntriesSince, readEntry } from './proc.js'
import type { Origin, ProcessEntry, Scan } from './process-entry.js'
import { askPs } from './ps.js'

const shortestPollMs = 10

/** Scans never overlap, so one reserve serves the whole process. */
const reservedFds: number[] = []

/** A full scan costs about 20 µs for each process on the machine, so all jobs share each one. */
export class ProcessTable {
  /** False on macOS, and where /proc shows another pid namespace, whose numbers mean other processes here. */
  readonly available: boolean
  /** True only where there is no /proc at all: on Linux, `ps` would repeat another namespace's numbers. */
  readonly usesPs: boolean
  #soon: Promise<Scan> | undefined
  /** Of the jobs that wait for that scan. */
  #oldest: Origin | undefined
  #poll: ReturnType<typeof pollIn> | undefined
  #lastScanMs = 0

  constructor(readonly root: string) {
    const self = attempt(() => readlinkSync(`${root}/self`))
    this.available = self === String(process.pid)
    this.usesPs = self === undefined
  }

  /** Sets aside the descriptors that a scan needs, so that a host which has run out can still stop its jobs. */
  reserve(): void {
    const needed = this.usesPs ? 2 * descriptorsForSpawn : 1
    attempt(() => {
      while (reservedFds.length < needed) reservedFds.push(openSync('/dev/null', 'r'))
    })
  }

  /** A scan that begins after this call, in this turn of the event loop. It may leave out what is older than the job. */
  soon(job: Origin): Promise<Scan> {
    if (!this.#oldest || job.startedAt < this.#oldest.startedAt) this.#oldest = job
    return (this.#soon ??= new Promise((resolve) => setImmediate(resolve)).then(() => {
      const oldest = this.#oldest
      this.#soon = this.#oldest = undefined
      return this.now(oldest)
    }))
  }

  /**
   * The next scan of a poll that leaves most of the host's time to its other work, or one as soon as `hurry` resolves.
   * Callers share the scan, but each has a timer of its own, so that none is left behind.
   */
  later(job: Origin, hurry: Promise<unknown> = new Promise(() => {})): Promise<Scan> {
    const poll = (this.#poll ??= pollIn(Math.max(shortestPollMs, 3 * this.#lastScanMs)))
    const timer = setTimeout(
      () => {
        this.#poll = undefined
        poll.give(this.now())
      },
      Math.max(0, poll.dueAt - performance.now()),
    )
    return Promise.race([poll.scan, hurry.then(() => this.soon(job))]).finally(() => clearTimeout(timer))
  }

  /** A look at one process, which costs no scan. Without /proc, a stranger that took its pid passes for it. */
  has({ pid, identity }: Pick<ProcessEntry, 'pid' | 'identity'>): boolean {
    if (!this.available) return attempt(() => process.kill(pid, 0)) ?? false
    return attempt(() => readEntry(this.root, String(pid)))?.identity === identity
  }

  now(since?: Origin): Scan {
    if (!this.available && !this.usesPs) return undefined
    const startedAt = performance.now()
    const freed = reservedFds.splice(0)
    for (const fd of freed) closeSync(fd)
    const entries = attempt(() =>
      this.usesPs ? askPs() : ((since && readEntriesSince(this.root, since)) ?? readEntries(this.root)),
    )
    if (freed.length > 0) this.reserve()
    this.#lastScanMs = performance.now() - startedAt
    return entries
  }
}

function pollIn(delayMs: number) {
  let give!: (scan: Scan) => void
  const scan = new Promise<Scan>((resolve) => (give = resolve))
  return { dueAt: performance.now() + delayMs, scan, give }
}
