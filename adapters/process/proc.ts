// Reads the processes that /proc shows.
import { closeSync, existsSync, openSync, readdirSync, readSync } from 'node:fs'
import { constants } from 'node:os'
import { isShell, type Origin, type ProcessEntry } from './process-entry.js'

/** In the mask of ignored signals. A shell sets it in order to hand its terminal to its commands. */
const ignoresTtou = 1 << (constants.signals.SIGTTOU - 1)
const buffer = Buffer.allocUnsafe(2048)

/** The same on every kind of machine that Node runs on. */
const msPerTick = 10

/** More than a kernel can start, threads included. */
const mostStartsPerMs = 200
/** Trying more pids than this one by one is no quicker than a listing. */
const mostNewPids = 500

export function readEntries(root: string): ProcessEntry[] {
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

/**
 * The processes from a leader on, at a cost that does not depend on what else runs. Linux gives out pids in rising
 * order, so this holds until they can have come round again. Undefined if only a listing will do.
 */
export function readEntriesSince(root: string, { leader, startedAt }: Origin): ProcessEntry[] | undefined {
  const setting = (name: string) => Number(readSmallFile(`${root}/sys/kernel/${name}`))
  const safeUntil = startedAt + setting('pid_max') / mostStartsPerMs
  const entries: ProcessEntry[] = []
  // One that has gone by its turn may have left a child, so the last pid is read until it stands still.
  for (let next = leader; ;) {
    const last = setting('ns_last_pid')
    const isInOrder = performance.now() < safeUntil && last >= Math.max(leader, next - 1)
    if (!isInOrder || last - leader > mostNewPids) return undefined
    if (next > last) return entries
    for (; next <= last; next++) {
      const entry = existsSync(`${root}/${next}`) && readEntry(root, String(next))
      if (entry) entries.push(entry)
    }
  }
}

function readSmallFile(path: string): string | undefined {
  let fd: number | undefined
  try {
    fd = openSync(path, 'r')
    return buffer.toString('utf8', 0, readSync(fd, buffer))
  } catch (error) {
    // A want of descriptors spoils the scan: it does not show that the process has gone.
    if (/^E[MN]FILE$/.test((error as NodeJS.ErrnoException).code ?? '')) throw error
    return undefined
  } finally {
    if (fd !== undefined) closeSync(fd)
  }
}

export function readEntry(root: string, pid: string): ProcessEntry | undefined {
  const stat = readSmallFile(`${root}/${pid}/stat`)
  if (!stat) return undefined
  // The name is field 2 of proc_pid_stat(5), and may hold spaces and parentheses itself.
  const nameEnd = stat.lastIndexOf(')')
  const fields = stat.slice(nameEnd + 2).split(' ', 36)
  const field = (number: number): string => fields[number - 3] ?? ''
  // A zombie's other threads may still be running, and holding its ports.
  if (/[ZX]/.test(field(3)) && Number(field(20)) <= 1) return undefined
  // A thread, which no listing shows, has no signal to send at its exit.
  if (field(38) === '-1') return undefined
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
    cpuMs: msPerTick * [14, 15, 16, 17].reduce((sum, number) => sum + Number(field(number)), 0),
    memoryBytes: Number(field(24)) * pageBytes(),
    isInteractiveShell: isShell(name) && (Number(field(33)) & ignoresTtou) !== 0,
  }
}

let knownPageBytes: number | undefined

function pageBytes(): number {
  return (knownPageBytes ??=
    1024 * Number(/^KernelPageSize: +(\d+)/m.exec(readSmallFile('/proc/self/smaps') ?? '')?.[1] ?? 4))
}
