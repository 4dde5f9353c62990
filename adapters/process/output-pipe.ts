import { AsyncResource } from 'node:async_hooks'
import { closeSync, constants, openSync, readSync } from 'node:fs'
import { Socket, type OnReadOpts, type SocketConstructorOpts } from 'node:net'
import { attempt } from '../flow/attempt.js'
import { openFifo, openReader, type Fifo } from './fifo.js'
import type { Holder } from './holder.js'
import type { ProcessTable } from './process-table.js'
import type { Scratch } from './scratch.js'

/** The bytes are valid only during the call: one buffer serves every pipe. */
export type OnOutput = (bytes: Uint8Array) => void

type HeldFifo = Fifo & { drainFd: number; holder?: Holder | undefined }

const buffer = Buffer.allocUnsafe(64 * 1024)
const tinyReadBytes = 1024
const tinyReadsBeforePause = 8
/** Enough reads to empty the largest pipe, and few enough that a writer outside the job cannot hold us. */
const readsPerDrain = 32
const slowestPollMs = 1000

/** `mkfifo` and a holder each cost as much as a short job, so one drained pipe is kept and reopened through /proc. */
let spare: { fd: number; holder: Holder | undefined } | undefined

/** A holder passes from job to job, so whatever traces async work must not take it for the first one's. */
const ofTheHost = new AsyncResource('xstate-jobs')

/** The pipe that a process tree writes to, and the host's end of it. On a socket, `echo >/dev/stderr` would fail. */
export class OutputPipe {
  /** These two are for children, and the caller closes them: the job's end, and the one that a holder drains. */
  readonly writeFd: number
  readonly drainFd: number
  /** Resolves when every writer has closed its end. */
  readonly closed: Promise<void>
  readonly socket: Socket
  readonly #readFd: number
  readonly #table: ProcessTable
  readonly #released: Promise<void>
  #holder: Holder | undefined
  #onOutput: OnOutput | undefined
  #tinyReads = 0
  #pause: NodeJS.Timeout | undefined
  #nextLook: NodeJS.Timeout | undefined

  constructor(table: ProcessTable, scratch: Scratch, onOutput: OnOutput) {
    const { readFd, writeFd, drainFd, holder } = takeSpare(table) ?? scratch.createFifo(openEnds)
    this.#holder = holder
    this.#table = table
    this.writeFd = writeFd
    this.drainFd = drainFd
    this.#readFd = readFd
    this.#onOutput = onOutput
    const onread: OnReadOpts = { buffer, callback: (length) => this.#deliver(length) }
    const socket = new Socket({
      fd: readFd,
      readable: true,
      writable: false,
      onread,
    } as SocketConstructorOpts)
    this.socket = socket.resume()
    this.closed = new Promise((resolve) => socket.on('close', () => resolve()).on('error', () => {}))
    this.#released = this.closed.then(() => {
      for (const timer of [this.#pause, this.#nextLook]) clearTimeout(timer)
      return this.#holder?.release()
    })
    socket.on('end', () => this.#keepAsSpare())
  }

  /** Gives it a holder, unless it has one from an earlier job. */
  hold(start: (drainFd: number) => Holder): void {
    if (!this.#holder?.isAlive()) this.#holder = ofTheHost.runInAsyncScope(() => start(this.drainFd))
  }

  /** Looks for the pipe's end, ever less often, until it comes. macOS tells of it only to one who reads. */
  expectEnd(delayMs = 1): void {
    if (this.drain()) return
    clearTimeout(this.#nextLook)
    this.#nextLook = setTimeout(() => this.expectEnd(Math.min(2 * delayMs, slowestPollMs)), delayMs).unref()
  }

  /**
   * Delivers what is still in the pipe, and nothing after that. Should a process outside the job hold the other
   * end, its output is read and discarded, because closing the pipe would kill it with SIGPIPE.
   */
  async finish(): Promise<void> {
    const ended = this.drain()
    this.#onOutput = undefined
    if (ended) return this.#released
    this.socket.unref()
    this.#holder?.unref()
  }

  /** Delivers what is in the pipe now, and says whether the end has been reached. */
  drain(): boolean {
    for (let reads = 0; reads < readsPerDrain && !this.socket.destroyed; reads++) {
      const length = attempt(() => readSync(this.#readFd, buffer))
      // EAGAIN: the pipe is empty, but still open.
      if (length === undefined) break
      if (length > 0) this.#onOutput?.(buffer.subarray(0, length))
      else {
        this.#keepAsSpare()
        this.socket.destroy()
      }
    }
    return this.socket.destroyed
  }

  #deliver(length: number): boolean {
    this.#onOutput?.(buffer.subarray(0, length))
    this.#tinyReads = length < tinyReadBytes ? this.#tinyReads + 1 : 0
    if (this.#tinyReads < tinyReadsBeforePause) return true
    // Letting a chatty writer fill the pipe for a moment saves most of the host's wake-ups.
    this.#pause = setTimeout(() => this.socket.resume(), 1)
    if (!this.#onOutput) this.#pause.unref()
    return false
  }

  #keepAsSpare(): void {
    const { available, root } = this.#table
    if (spare || !available) return
    const fd = attempt(() =>
      openSync(`${root}/self/fd/${this.#readFd}`, constants.O_RDONLY | constants.O_NONBLOCK),
    )
    if (fd === undefined) return
    spare = { fd, holder: this.#holder }
    this.#holder?.unref()
    this.#holder = undefined
  }
}

function openEnds(path: string): HeldFifo {
  const drainFd = openReader(path)
  try {
    return { ...openFifo(path), drainFd }
  } catch (error) {
    closeSync(drainFd)
    throw error
  }
}

function takeSpare(table: ProcessTable): HeldFifo | undefined {
  if (!spare || !table.available) return undefined
  const { fd, holder } = spare
  spare = undefined
  // A host that has since changed its user may no longer open it.
  const fifo = attempt(() => openEnds(`${table.root}/self/fd/${fd}`))
  closeSync(fd)
  if (!fifo) void holder?.release()
  return fifo && { ...fifo, holder }
}
