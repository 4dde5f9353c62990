// A keeper is a Node program that outlives the host. It holds a named pipe open for as long as it lives, so any
// later host can tell whether it does, and talk to it, with no pid that a stranger could have taken since.
import { closeSync, constants, fstatSync, openSync, readFileSync, writeFileSync, writeSync } from 'node:fs'
import { Socket } from 'node:net'
import { createInterface } from 'node:readline'
import { createFifo, makeFifo, openFifo } from './fifo.js'
import { launch } from './launch.js'
import { ProcessHost } from './process-host.js'

export const pipeDescriptor = 3
/** Not stdin, which Node makes non-blocking: on macOS only a read that blocks learns of a named pipe's end. */
const ordersDescriptor = 4
/** A second named pipe, so that a request to stop never waits behind input. */
const inputDescriptor = 5

/**
 * Starts a keeper that works in `folder`, and does nothing until it has its orders. With none, or if the host dies
 * first, it leaves. Call the result once. When that call returns, the orders no longer depend on the host.
 */
export function startKeeper(
  program: string,
  folder: string,
  { pipe, input }: Record<'pipe' | 'input', string>,
): (orders?: unknown) => void {
  makeFifo(pipe, input)
  const { readFd, writeFd } = createFifo(folder, openFifo)
  const named: number[] = []
  try {
    for (const path of [pipe, input]) named.push(openSync(path, constants.O_RDWR))
    const keeper = launch(process.execPath, [program], {
      stdio: ['ignore', 'ignore', 'ignore', named[0]!, readFd, named[1]!],
      cwd: folder,
      env: { PATH: process.env.PATH, TMPDIR: process.env.TMPDIR },
    })
    if (keeper.pid === undefined) throw new Error(`could not start ${process.execPath}`)
    keeper.unref()
  } catch (error) {
    closeSync(writeFd)
    throw error
  } finally {
    for (const fd of [readFd, ...named]) closeSync(fd)
  }
  return (orders) => {
    try {
      // Orders that the pipe cannot hold make this wait for the keeper to read them.
      writeFileSync(writeFd, JSON.stringify(orders) ?? '')
    } finally {
      closeSync(writeFd)
    }
  }
}

/** A host's way to a keeper. */
export class KeeperLine {
  /** Stays open, for the pipe may lose its name while the keeper lives. */
  #fd: number | undefined

  constructor(readonly pipe: string) {}

  /** Says whether the keeper lives, and if so gives it the message. A short one arrives whole or not at all. */
  reach(message?: string): boolean {
    try {
      const fd = openSync(this.pipe, constants.O_WRONLY | constants.O_NONBLOCK)
      this.close()
      this.#fd = fd
    } catch (error) {
      if (!hasCode(error, 'ENXIO', 'ENOENT')) throw error
      if (this.#fd === undefined || hasCode(error, 'ENXIO')) return false
      // This host can no longer follow it, and will write it off.
      message ??= 'its folder was moved or deleted'
    }
    try {
      if (message !== undefined) writeSync(this.#fd, `${JSON.stringify(message.slice(0, 500))}\n`)
      return true
    } catch (error) {
      if (hasCode(error, 'EPIPE')) return false
      throw error
    }
  }

  close(): void {
    if (this.#fd !== undefined) closeSync(this.#fd)
    this.#fd = undefined
  }
}

function hasCode(error: unknown, ...codes: string[]): boolean {
  return codes.includes((error as NodeJS.ErrnoException).code!)
}

/** For the keeper itself. It blocks, and throws if the orders did not arrive whole. */
export function takeOrders<Orders>(): Orders {
  const orders = readFileSync(ordersDescriptor, 'utf8')
  closeSync(ordersDescriptor)
  return JSON.parse(orders) as Orders
}

/** For the keeper itself. Its watchdog holds the pipe too, so a killed keeper is missed only once its work is gone. */
export function keptProcesses(): ProcessHost {
  return new ProcessHost({ heldFd: pipeDescriptor })
}

/** For the keeper itself. Messages that were sent before this call are delivered too. */
export function onMessage(listener: (message: string) => void): void {
  const input = new Socket({ fd: pipeDescriptor, writable: false })
  createInterface({ input }).on('line', (line) => listener(JSON.parse(line) as string))
}

/** For the keeper itself: what hosts write to its second pipe. */
export function keeperInput(): Socket {
  return new Socket({ fd: inputDescriptor, writable: false })
}

/** For the keeper itself. Once its pipe has been deleted, no host can ever find it again. */
export function isReachable(): boolean {
  return fstatSync(pipeDescriptor).nlink > 0
}
