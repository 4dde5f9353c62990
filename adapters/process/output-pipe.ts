import { closeSync, constants, openSync, readSync } from 'node:fs'
import { Socket, type OnReadOpts, type SocketConstructorOpts } from 'node:net'
import { createFifo, openFifo, type Fifo } from './fifo.js'
import type { ProcessTable } from './process-table.js'

/** The bytes are valid only during the call: one buffer serves every pipe. */
export type OnOutput = (bytes: Uint8Array) => void

const buffer = Buffer.allocUnsafe(64 * 1024)
const tinyReadBytes = 1024
const tinyReadsBeforePause = 8
/** Enough reads to empty the largest pipe, and few enough that a writer outside the job cannot hold us. */
const finalReads = 32

/** Running `mkfifo` costs as much as a short job, so one drained pipe is kept and reopened through /proc. */
let spareFd: number | undefined

/** The pipe that a process tree writes to, and the host's reading end of it. */
export class OutputPipe {
  readonly writeFd: number
  /** Resolves when every writer has closed its end. */
  readonly closed: Promise<void>
  readonly #readFd: number
  readonly #socket: Socket
  #onOutput: OnOutput | undefined
  #tinyReads = 0

  constructor(table: ProcessTable, onOutput: OnOutput) {
    const { readFd, writeFd } = takeFifo(table)
    this.writeFd = writeFd
    this.#readFd = readFd
    this.#onOutput = onOutput
    const onread: OnReadOpts = { buffer, callback: (length) => this.#deliver(length) }
    const socket = new Socket({
      fd: readFd,
      readable: true,
      writable: false,
      onread,
    } as SocketConstructorOpts)
    this.#socket = socket.resume()
    this.closed = new Promise((resolve) => socket.on('close', () => resolve()).on('error', () => {}))
    socket.on('end', () => keepSpare(table, readFd))
  }

  /**
   * Delivers what is still in the pipe, and nothing after that. Should a process outside the job hold the other
   * end, its output is read and discarded, because closing the pipe would kill it with SIGPIPE.
   */
  async finish(): Promise<void> {
    let length = -1
    try {
      for (let reads = 0; reads < finalReads && length !== 0 && !this.#socket.destroyed; reads++) {
        length = readSync(this.#readFd, buffer)
        if (length > 0) this.#onOutput?.(buffer.subarray(0, length))
      }
    } catch {
      // EAGAIN: the pipe is empty, but still open.
    }
    this.#onOutput = undefined
    if (length === 0) await this.closed
    else this.#socket.unref()
  }

  #deliver(length: number): boolean {
    this.#onOutput?.(buffer.subarray(0, length))
    this.#tinyReads = length < tinyReadBytes ? this.#tinyReads + 1 : 0
    if (this.#tinyReads < tinyReadsBeforePause) return true
    // Letting a chatty writer fill the pipe for a moment saves most of the host's wake-ups.
    const pause = setTimeout(() => this.#socket.resume(), 1)
    if (!this.#onOutput) pause.unref()
    return false
  }
}

function takeFifo(table: ProcessTable): Fifo {
  const fd = spareFd
  if (fd === undefined || !table.available) return createFifo()
  spareFd = undefined
  try {
    return openFifo(`${table.root}/self/fd/${fd}`)
  } catch {
    // A host that has since changed its user may no longer open it.
    return createFifo()
  } finally {
    closeSync(fd)
  }
}

function keepSpare(table: ProcessTable, readFd: number): void {
  if (!table.available) return
  try {
    spareFd ??= openSync(`${table.root}/self/fd/${readFd}`, constants.O_RDONLY | constants.O_NONBLOCK)
  } catch {
    // Out of descriptors. The next job makes a pipe of its own.
  }
}
