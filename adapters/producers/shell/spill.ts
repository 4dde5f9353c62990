// Where a command's log keeps what does not fit in memory: in a temporary file, or in a folder that has it anyway.
import { randomUUID } from 'node:crypto'
import { cpSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { createOutputLog, type ByteRange, type ByteStore, type OutputLog } from '../../../actors/index.js'
import { makeRoom, oldLogs, reasonAtBound, type OldLog } from '../../disk/old-logs.js'
import { bytesIn, bytesOf, currentOutputIn } from '../../disk/output-files.js'
import type { Mirror } from '../../disk/output-mirror.js'
import { TemporaryFile } from '../../disk/temporary-file.js'
import { processes, type ProcessHost } from '../../process/process-host.js'
import type { ShellJobOptions } from './options.js'

const memoryBytes = 128 * 1024
const deleted = 'their file was deleted'

/** What this process's spills hold, but for the finished ones that are all in a state folder. */
let totalBytes = 0

export type LogLimits = Pick<ShellJobOptions, 'maxLogBytes' | 'maxTotalLogBytes'>

interface Places {
  readonly host: ProcessHost
  mirror?: Mirror
  /** Has the mirror's files, once their own folder is gone. */
  copy?: string
}

const placesOf = new WeakMap<OutputLog, Places>()

export function createSpillingLog(
  { maxLogBytes = 64 * 1024 ** 2, maxTotalLogBytes = 1024 ** 3 }: LogLimits,
  host: ProcessHost = processes,
): OutputLog {
  if (maxLogBytes <= memoryBytes) return createOutputLog({ memoryBytes: maxLogBytes })
  const places: Places = { host }
  const open = (discard: OldLog['giveWay']) => new Spill(places, maxTotalLogBytes, discard)
  const log = createOutputLog({ memoryBytes, spill: { maxBytes: maxLogBytes, open } })
  placesOf.set(log, places)
  return log
}

/** From now on the log's output is written once, to the mirror's folder. What that refuses goes to the temporary file. */
export function spillInto(log: OutputLog, mirror: Mirror): void {
  const places = placesOf.get(log)
  if (places) places.mirror = mirror
}

/** For a finished log that is still being read, before its mirror's folder is removed. */
export function keepOwnCopy(log: OutputLog): void {
  const places = placesOf.get(log)
  if (!places?.mirror || log.size <= memoryBytes) return
  const copy = join(places.host.scratchFolder(), randomUUID())
  cpSync(places.mirror.folder, copy, { recursive: true })
  places.copy = copy
}

class Spill implements ByteStore, OldLog {
  reported = false
  #file: TemporaryFile | undefined
  /** The offsets that went to the file, in order. The mirror has the rest. */
  readonly #inFile: ByteRange[] = []
  #size = 0
  /** It has finished with bytes in the mirror's folder, where any host can make them give way. */
  #isExposed = false
  #usesMirror = false

  constructor(
    readonly places: Places,
    readonly maxTotalBytes: number,
    readonly giveWay: OldLog['giveWay'],
  ) {}

  get device(): number {
    return this.#file!.device
  }

  write(position: number, bytes: Uint8Array, offset: number): void {
    const growth = Math.max(0, position + bytes.length - this.#size)
    while (growth > 0 && totalBytes + growth > this.maxTotalBytes) {
      if (makeRoom((log) => log instanceof Spill, reasonAtBound(this.maxTotalBytes))) continue
      throw new Error(`the logs of running jobs have reached maxTotalLogBytes (${this.maxTotalBytes})`)
    }
    if (this.places.mirror?.take(offset, bytes)) this.#usesMirror = true
    else {
      this.#file ??= new TemporaryFile(() => this.places.host.scratchFolder())
      this.#file.write(position, bytes)
      const [last, to] = [this.#inFile.at(-1), offset + bytes.length]
      // While the mirror has none of it, one range will do, however many writes were skipped.
      if (last && (last.to >= offset || !this.#usesMirror)) last.to = to
      else this.#inFile.push({ from: offset, to })
    }
    this.#size += growth
    totalBytes += growth
  }

  read(position: number, into: Uint8Array, offset: number): void {
    for (let done = 0; done < into.length;) {
      const at = offset + done
      const next = this.#inFile.find(({ to }) => to > at) ?? { from: Infinity, to: Infinity }
      const isInFile = next.from <= at
      const piece = into.subarray(done, (isInFile ? next.to : next.from) - offset)
      if (!(isInFile ? this.#file!.read(position + done, piece) : this.#readMirror(at, piece))) {
        this.giveWay(isInFile ? 'their temporary file was deleted' : deleted)
        const what = isInFile ? 'temporary file' : 'file'
        throw new Error(`the log's ${what} was deleted; read again for its beginning and its end`)
      }
      done += piece.length
    }
  }

  check(): void {
    const reason = this.#usesMirror && !this.places.copy && this.#whyLost()
    if (!reason) return
    this.#usesMirror = false
    this.giveWay(reason)
  }

  retire(reported: boolean): void {
    this.reported = reported
    this.#isExposed = true
    this.#file?.finish()
    if (this.#file) oldLogs.add(this)
    else this.#uncount()
  }

  release(): void {
    oldLogs.delete(this)
    this.#uncount()
    this.#file?.remove()
    if (this.places.copy) rmSync(this.places.copy, { recursive: true, force: true })
  }

  #whyLost(): string | undefined {
    const { folder, heldBytes, whyGone } = this.places.mirror!
    const gone = whyGone()
    if (gone || !this.#isExposed) return gone
    const output = currentOutputIn(folder)
    return bytesIn(output.kept()) < heldBytes ? (output.loss?.reason ?? deleted) : undefined
  }

  #readMirror(from: number, into: Uint8Array): boolean {
    const { mirror, copy = mirror!.folder } = this.places
    const bytes = bytesOf(copy, mirror!.files, { from, to: from + into.length })
    into.set(bytes)
    return bytes.length === into.length
  }

  #uncount(): void {
    totalBytes -= this.#size
    this.#size = 0
  }
}
