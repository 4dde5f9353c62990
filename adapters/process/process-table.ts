import { closeSync, openSync, readdirSync, readlinkSync, readSync } from 'node:fs'
import { constants } from 'node:os'
import { attempt } from '../flow/attempt.js'
import type { ProcessEntry, Scan } from './process-entry.js'
import { askPs } from './ps.js'

const shortestPollMs = 10
const shells = /^(?:ba|da|z|k|fi|a)?sh$/
/** In the mask of ignored signals. A shell sets it in order to hand its terminal to its commands. */
const ignoresTtou = 1 << (constants.signals.SIGTTOU - 1)
const statBuffer = Buffer.allocUnsafe(2048)

/** Reads /proc. A scan costs about 20 µs for each process on the machine, so all jobs share each one. */
export class ProcessTable {
  /** False on macOS, and where /proc shows another pid namespace, whose numbers mean other processes here. */
  readonly available: boolean
  /** True only where there is no /proc at all: on Linux, `ps` would repeat another namespace's numbers. */
  readonly usesPs: boolean
  #soon: Promise<Scan> | undefined
  #poll: ReturnType<typeof pollIn> | undefined
  #lastScanMs = 0
  #reservedFd: number | undefined

  constructor(readonly root: string) {
    const self = attempt(() => readlinkSync(`${root}/self`))
    this.available = self === String(process.pid)
    this.usesPs = self === undefined
  }

  /** Sets aside the one descriptor that a scan needs, so that a host which has run out can still stop its jobs. */
  reserve(): void {
    if (this.available) this.#reservedFd ??= attempt(() => openSync('/dev/null', 'r'))
  }

  /** A scan that begins after this call, in this turn of the event loop. */
  soon(): Promise<Scan> {
    return (this.#soon ??= new Promise((resolve) => setImmediate(resolve)).then(() => {
      this.#soon = undefined
      return this.now()
    }))
  }

  /**
   * The next scan of a poll that leaves most of the host's time to its other work, or one as soon as `hurry` resolves.
   * Callers share the scan, but each has a timer of its own, so that none is left behind.
   */
  later(hurry: Promise<unknown> = new Promise(() => {})): Promise<Scan> {
    const poll = (this.#poll ??= pollIn(Math.max(shortestPollMs, 3 * this.#lastScanMs)))
    const timer = setTimeout(
      () => {
        this.#poll = undefined
        poll.give(this.now())
      },
      Math.max(0, poll.dueAt - performance.now()),
    )
    return Promise.race([poll.scan, hurry.then(() => this.soon())]).finally(() => clearTimeout(timer))
  }

  /** A look at one process, which costs no scan. Without /proc, a stranger that took its pid passes for it. */
  has({ pid, identity }: Pick<ProcessEntry, 'pid' | 'identity'>): boolean {
    if (!this.available) return attempt(() => process.kill(pid, 0)) ?? false
    return attempt(() => readEntry(this.root, String(pid)))?.identity === identity
  }

  now(): Scan {
    if (!this.available && !this.usesPs) return undefined
    const startedAt = performance.now()
    const reservedFd = this.#reservedFd
    this.#reservedFd = undefined
    if (reservedFd !== undefined) closeSync(reservedFd)
    const entries = attempt(() => (this.usesPs ? askPs() : readEntries(this.root)))
    if (reservedFd !== undefined) this.reserve()
    this.#lastScanMs = performance.now() - startedAt
    return entries
  }
}

function pollIn(delayMs: number) {
  let give!: (scan: Scan) => void
  const scan = new Promise<Scan>((resolve) => (give = resolve))
  return { dueAt: performance.now() + delayMs, scan, give }
}

function readEntries(root: string): ProcessEntry[] {
  const entries: ProcessEntry[] = []
  const seen = new Set<string>()
  // A process that is listed, but gone when read, may have left a child that only a new listing shows.
  for (let listings = 0, missed = true; missed && listings < 10; listings++) {
    missed = false
    for (const pid of readdirSync(root)) {
      if (seen.has(pid) || !/^\d/.test(pid)) continue
      seen.add(pid)
      const entry = readEntry(root, pid)
      if (entry) entries.push(entry)
      else missed = true
    }
  }
  return entries
}

function readStat(root: string, pid: string): string | undefined {
  let fd: number | undefined
  try {
    fd = openSync(`${root}/${pid}/stat`, 'r')
    return statBuffer.toString('utf8', 0, readSync(fd, statBuffer))
  } catch (error) {
    // A want of descriptors spoils the scan: it does not show that the process has gone.
    if (/^E[MN]FILE$/.test((error as NodeJS.ErrnoException).code ?? '')) throw error
    return undefined
  } finally {
    if (fd !== undefined) closeSync(fd)
  }
}

function readEntry(root: string, pid: string): ProcessEntry | undefined {
  const stat = readStat(root, pid)
  if (!stat) return undefined
  // The name is field 2 of proc_pid_stat(5), and may hold spaces and parentheses itself.
  const nameEnd = stat.lastIndexOf(')')
  const fields = stat.slice(nameEnd + 2).split(' ', 31)
  const field = (number: number): string => fields[number - 3] ?? ''
  // A zombie's other threads may still be running, and holding its ports.
  if (/[ZX]/.test(field(3)) && Number(field(20)) <= 1) return undefined
  const name = stat.slice(stat.indexOf('(') + 1, nameEnd)
  return {
    pid: Number(pid),
    name,
    parent: Number(field(4)),
    group: Number(field(5)),
    session: Number(field(6)),
    identity: `${pid}@${field(22)}`,
    // The soft limit on resident memory, in bytes. A tag has 19 digits there, and no limit at all has 20.
    tag: field(25).length === 19 ? Number(BigInt(field(25)) / 1024n) : undefined,
    isInteractiveShell: shells.test(name) && (Number(field(33)) & ignoresTtou) !== 0,
  }
}
