import { randomUUID } from 'node:crypto'
import { closeSync, fstatSync, openSync, readSync, rmSync, writeSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createOutputLog, type ByteStore, type OutputLog } from '../../../actors/index.js'
import { makeRoom, oldLogs, reasonAtBound, withRoom, type OldLog } from '../../disk/old-logs.js'
import { unlessGone } from '../../disk/output-files.js'
import { processes, type ProcessHost } from '../../process/process-host.js'
import type { ShellJobOptions } from './options.js'

const memoryBytes = 128 * 1024

/** What all of this process's spill files hold. */
let totalBytes = 0

export type LogLimits = Pick<ShellJobOptions, 'maxLogBytes' | 'maxTotalLogBytes'>

export function createSpillingLog(
  { maxLogBytes = 64 * 1024 ** 2, maxTotalLogBytes = 1024 ** 3 }: LogLimits,
  host: ProcessHost = processes,
): OutputLog {
  if (maxLogBytes <= memoryBytes) return createOutputLog({ memoryBytes: maxLogBytes })
  const open = (discard: OldLog['giveWay']) =>
    withRoom(tmpdir(), () => new SpillFile(host.scratchFolder(), maxTotalLogBytes, discard))
  return createOutputLog({ memoryBytes, spill: { maxBytes: maxLogBytes, open } })
}

/** A private file, which is open only while its job runs. */
class SpillFile implements ByteStore, OldLog {
  reported = false
  readonly device: number
  readonly #path: string
  #fd: number | undefined
  #size = 0

  constructor(
    folder: string,
    readonly maxTotalBytes: number,
    readonly giveWay: OldLog['giveWay'],
  ) {
    this.#path = join(folder, `${randomUUID()}.log`)
    this.#fd = openSync(this.#path, 'wx+', 0o600)
    this.device = fstatSync(this.#fd).dev
  }

  write(position: number, bytes: Uint8Array): void {
    const growth = Math.max(0, position + bytes.length - this.#size)
    while (growth > 0 && totalBytes + growth > this.maxTotalBytes) {
      if (makeRoom((log) => log instanceof SpillFile, reasonAtBound(this.maxTotalBytes))) continue
      throw new Error(`the logs of running jobs have reached maxTotalLogBytes (${this.maxTotalBytes})`)
    }
    for (let done = 0; done < bytes.length;) {
      done += withRoom(this.#path, () =>
        writeSync(this.#fd!, bytes, done, bytes.length - done, position + done),
      )
    }
    this.#size += growth
    totalBytes += growth
  }

  read(position: number, into: Uint8Array): void {
    const fd = this.#fd ?? unlessGone(() => openSync(this.#path, 'r'))
    if (fd === undefined) {
      this.giveWay('their temporary file was deleted')
      throw new Error("the log's temporary file was deleted; read again for its beginning and its end")
    }
    try {
      readSync(fd, into, 0, into.length, position)
    } finally {
      if (fd !== this.#fd) closeSync(fd)
    }
  }

  retire(reported: boolean): void {
    this.reported = reported
    oldLogs.add(this)
    // If the temporary folder was emptied under the job, the descriptor is the only way to its output.
    if (this.#fd !== undefined && fstatSync(this.#fd).nlink > 0) this.#close()
  }

  release(): void {
    oldLogs.delete(this)
    totalBytes -= this.#size
    this.#close()
    rmSync(this.#path, { force: true })
  }

  #close(): void {
    if (this.#fd !== undefined) closeSync(this.#fd)
    this.#fd = undefined
  }
}
