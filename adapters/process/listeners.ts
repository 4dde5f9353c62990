import { readdirSync, readFileSync, readlinkSync } from 'node:fs'
import { endianness } from 'node:os'
import { attempt } from '../flow/attempt.js'
import { ProcessTable } from './process-table.js'

export interface Listener {
  /** Tells this socket from a later one on the same port. */
  socket: string
  pid?: number
  name?: string
}

const isListening = '0A'
/** In hex: 0.0.0.0 and 127.0.0.1, either of them mapped into IPv6, and :: and ::1. */
const reachedByLoopback = /^(?:(?:0{20}ffff)?(?:0{8}|7f000001)|0{31}[01])$/

/**
 * The processes that hold a socket which a connection to 127.0.0.1 or ::1 could reach on this port. A socket whose
 * holder cannot be seen, such as another user's, has no pid. Undefined where /proc cannot be read.
 */
export function listenersOn(port: number, procRoot = '/proc'): Listener[] | undefined {
  const table = new ProcessTable(procRoot)
  const sockets = table.available ? attempt(() => socketsOn(port, procRoot)) : undefined
  if (!sockets) return undefined
  if (sockets.length === 0) return []
  const unseen = new Set(sockets)
  const listeners: Listener[] = []
  for (const { pid, name } of table.now() ?? []) {
    const held = descriptorsOf(`${procRoot}/${pid}/fd`).filter((target) => sockets.includes(target))
    if (held[0]) listeners.push({ socket: held[0], pid, name })
    for (const socket of held) unseen.delete(socket)
  }
  return [...listeners, ...Array.from(unseen, (socket) => ({ socket }))]
}

/** The processes of jobs that have a network of their own, in which this port is open. */
export function sandboxesListeningOn(port: number): number[] {
  const networkOf = (pid: number | 'self') => attempt(() => readlinkSync(`/proc/${pid}/ns/net`))
  return (new ProcessTable('/proc').now() ?? [])
    .filter((entry) => entry.tag !== undefined && networkOf(entry.pid) !== networkOf('self'))
    .map(({ pid }) => pid)
    .filter((pid) => attempt(() => socketsOn(port, '/proc', pid).length > 0))
}

/** Each process that listens for TCP connections, on any address, with its ports. */
export function listeningPorts(): { pid: number; ports: number[] }[] {
  const portOf = new Map(attempt(() => listening('/proc'))?.map(({ socket, port }) => [socket, port]))
  if (portOf.size === 0) return []
  return (new ProcessTable('/proc').now() ?? [])
    .map(({ pid }) => ({
      pid,
      ports: descriptorsOf(`/proc/${pid}/fd`).flatMap((held) => portOf.get(held) ?? []),
    }))
    .filter(({ ports }) => ports.length > 0)
}

/** The processes whose descriptors this one may not read, such as root's. It is empty without /proc. */
export function hiddenProcesses(): {
  pid: number
  name: string
  args: string[]
  hasVisibleParent: boolean
}[] {
  const table = new ProcessTable('/proc')
  const scan = (table.available && table.now()) || []
  const hidden = scan.filter(({ pid }) => !attempt(() => readdirSync(`/proc/${pid}/fd`)))
  const pids = new Set(hidden.map(({ pid }) => pid))
  return hidden.map(({ pid, name, parent }) => ({
    pid,
    name,
    args: attempt(() => readFileSync(`/proc/${pid}/cmdline`, 'utf8').split('\0')) ?? [],
    hasVisibleParent: !pids.has(parent),
  }))
}

/** Those on every port, or undefined where /proc cannot be read. */
export function listeningSockets(): Set<string> | undefined {
  if (!new ProcessTable('/proc').available) return undefined
  return attempt(() => new Set(socketsOn(undefined, '/proc')))
}

function socketsOn(port: number | undefined, procRoot: string, pid?: number): string[] {
  return listening(procRoot, pid)
    .filter((each) => (port === undefined || each.port === port) && reachedByLoopback.test(each.address))
    .map(({ socket }) => socket)
}

/** Each `socket` is as the link of a descriptor shows it. */
function listening(procRoot: string, pid: number | 'self' = 'self') {
  const read = (name: string) => readFileSync(`${procRoot}/${pid}/net/${name}`, 'latin1')
  // A kernel may be built without IPv6.
  const rows = `${read('tcp')}${attempt(() => read('tcp6')) ?? ''}`.split('\n')
  return rows.flatMap((row) => {
    const [, local = '', , state, , , , , , inode] = row.trim().split(/ +/)
    const [address = '', hexPort = ''] = local.split(':')
    if (state !== isListening) return []
    const bytes = Buffer.from(address, 'hex')
    if (endianness() === 'LE') bytes.swap32()
    return { socket: `socket:[${inode}]`, port: parseInt(hexPort, 16), address: bytes.toString('hex') }
  })
}

export function descriptorsOf(folder: string): string[] {
  const numbers = attempt(() => readdirSync(folder)) ?? []
  return numbers.map((fd) => attempt(() => readlinkSync(`${folder}/${fd}`)) ?? '')
}
