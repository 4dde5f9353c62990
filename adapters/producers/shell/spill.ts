import { randomUUID } from 'node:crypto'
import { closeSync, openSync, readSync, unlinkSync, writeSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createOutputLog, type ByteStore, type OutputLog } from '../../../actors/index.js'
import type { ShellJobOptions } from './options.js'

const memoryBytes = 128 * 1024

/** What all of this process's spill files hold. */
let totalBytes = 0

export type LogLimits = Pick<ShellJobOptions, 'maxLogBytes' | 'maxTotalLogBytes'>

export function createSpillingLog({
  maxLogBytes = 64 * 1024 ** 2,
  maxTotalLogBytes = 1024 ** 3,
}: LogLimits): OutputLog {
  if (maxLogBytes <= memoryBytes) return createOutputLog({ memoryBytes: maxLogBytes })
  const spill = { maxBytes: maxLogBytes, open: () => new SpillFile(maxTotalLogBytes) }
  return createOutputLog({ memoryBytes, spill })
}

/** A private file that loses its name at once, so that it goes with the host however the host dies. */
class SpillFile implements ByteStore {
  readonly #fd: number
  #size = 0

  constructor(readonly maxTotalBytes: number) {
    const path = join(tmpdir(), `xstate-jobs-${randomUUID()}.log`)
    this.#fd = openSync(path, 'wx+', 0o600)
    unlinkSync(path)
  }

  write(position: number, bytes: Uint8Array): void {
    const growth = Math.max(0, position + bytes.length - this.#size)
    if (growth > 0 && totalBytes + growth > this.maxTotalBytes) {
      throw new Error(`the logs of all jobs have reached maxTotalLogBytes (${this.maxTotalBytes})`)
    }
    this.#size += growth
    totalBytes += growth
    for (let done = 0; done < bytes.length;) {
      done += writeSync(this.#fd, bytes, done, bytes.length - done, position + done)
    }
  }

  read(position: number, into: Uint8Array): void {
    readSync(this.#fd, into, 0, into.length, position)
  }

  release(): void {
    totalBytes -= this.#size
    closeSync(this.#fd)
  }
}
