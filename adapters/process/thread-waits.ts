// What each thread of a process tree is blocked on, as Linux shows it to a process that may debug the tree.
import { closeSync, openSync, readdirSync, readFileSync, readSync } from 'node:fs'
import { attempt } from '../flow/attempt.js'

export interface Wait {
  /** It goes on once one of these can be read. */
  descriptors: number[]
  /** It is running, or goes on without them too, as when a timer is due. */
  goesOnAlone: boolean
}

export interface ProcessWaits {
  pid: number
  /** One for each thread. Undefined if they cannot be seen, as with a program that runs as another user. */
  waits: Wait[] | undefined
}

/** The numbers of the system calls that block. Each architecture has its own. */
const callNumbers = {
  read: { x64: [0, 19, 275], arm64: [63, 65, 76] }, // read, readv, splice
  select: { x64: [23, 270], arm64: [72] }, // select, pselect6
  poll: { x64: [7], arm64: [] },
  ppoll: { x64: [271], arm64: [73] },
  epoll: { x64: [232, 281], arm64: [22] }, // epoll_wait, epoll_pwait
  futex: { x64: [202], arm64: [98] },
  child: { x64: [61, 247, 130], arm64: [260, 95, 133] }, // wait4, waitid, rt_sigsuspend
}

/** POLLIN and EPOLLIN. */
const readable = 1
const mostDescriptors = 4096

export function waitsInTree(pid: number): ProcessWaits[] {
  const threads = (attempt(() => readdirSync(`/proc/${pid}/task`)) ?? []).map(
    (id) => `/proc/${pid}/task/${id}`,
  )
  const children = attempt(() => threads.flatMap((thread) => read(`${thread}/children`).match(/\d+/g) ?? []))
  const waits = children && attempt(() => threads.map(waitOf))
  return [{ pid, waits }, ...(children ?? []).flatMap((child) => waitsInTree(Number(child)))]
}

function waitOf(thread: string): Wait {
  const { arch } = process
  if (arch !== 'x64' && arch !== 'arm64') throw new Error(`the system calls of ${arch} are not known`)
  // The call's number and its arguments, or "running".
  const [number, ...words] = read(`${thread}/syscall`).trim().split(' ')
  const [first = 0n, second = 0n, third = 0n, fourth = 0n, fifth = 0n] = words.map(BigInt)
  const is = (call: keyof typeof callNumbers) => callNumbers[call][arch].some((one) => String(one) === number)

  if (is('read')) return { descriptors: [int(first)], goesOnAlone: false }
  if (is('select')) return { descriptors: selected(thread, second, int(first)), goesOnAlone: fifth !== 0n }
  if (is('poll')) return { descriptors: polled(thread, first, int(second)), goesOnAlone: int(third) >= 0 }
  if (is('ppoll')) return { descriptors: polled(thread, first, int(second)), goesOnAlone: third !== 0n }
  if (is('epoll')) return { descriptors: registered(thread, int(first)), goesOnAlone: int(fourth) >= 0 }
  if (is('futex')) return { descriptors: [], goesOnAlone: fourth !== 0n }
  // A child that has ended, and that its parent has yet to collect, is in no call.
  return { descriptors: [], goesOnAlone: !is('child') && number !== '-1' }
}

/** An `fd_set` has a bit for each descriptor. */
function selected(thread: string, address: bigint, count: number): number[] {
  if (address === 0n) return []
  const descriptors = upTo(count)
  const bits = memoryOf(thread, address, Math.ceil(descriptors.length / 8))
  return descriptors.filter((fd) => bits[fd >> 3]! & (1 << (fd & 7)))
}

/** A `pollfd` is 8 bytes: the descriptor, the events that are awaited, and those that came. */
function polled(thread: string, address: bigint, count: number): number[] {
  const starts = upTo(count).map((index) => 8 * index)
  const list = memoryOf(thread, address, 8 * starts.length)
  return starts.filter((at) => list.readInt16LE(at + 4) & readable).map((at) => list.readInt32LE(at))
}

function registered(thread: string, epoll: number): number[] {
  return [...read(`${thread}/fdinfo/${epoll}`).matchAll(/^tfd: +(\d+) +events: +(\w+)/gm)]
    .filter(([, , events]) => parseInt(events!, 16) & readable)
    .map(([, fd]) => Number(fd))
}

function memoryOf(thread: string, address: bigint, length: number): Buffer {
  const bytes = Buffer.alloc(length)
  const fd = openSync(`${thread}/mem`, 'r')
  try {
    readSync(fd, bytes, 0, length, address)
    return bytes
  } finally {
    closeSync(fd)
  }
}

const read = (path: string): string => readFileSync(path, 'latin1')
const int = (argument: bigint): number => Number(BigInt.asIntN(32, argument))
const upTo = (count: number): number[] => [...Array(Math.min(count, mostDescriptors)).keys()]
