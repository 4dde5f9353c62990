// The writing side of a log on disk. Its layout is in output-files.ts.
import {
  appendFileSync,
  closeSync,
  fsyncSync,
  openSync,
  renameSync,
  rmSync,
  truncateSync,
  writeFileSync,
} from 'node:fs'
import { join } from 'node:path'
import type { ByteRange, OutputLog } from '../../actors/index.js'
import { makeFolder } from './make-folder.js'
import { withRoom } from './old-logs.js'
import {
  bytesIn,
  filesIn,
  listings,
  lossFile,
  outputIn,
  pathOf,
  piecesOf,
  unlessGone,
} from './output-files.js'

type Loss = NonNullable<OutputLog['loss']>

const smallestFileBytes = 1024
const filesPerLog = 16

/** Keeps a folder equal to what a log keeps, give or take two files. It goes on from what is there. */
export class Mirror {
  /** Why the folder lacks output that the log has. */
  fault: Error | undefined
  #files: ByteRange[]
  #statedLoss: Loss | undefined

  constructor(
    readonly log: OutputLog,
    readonly folder: string,
    /** Once the folder has gone, its path may be another host's. */
    readonly whyGone: () => string | undefined = () => undefined,
  ) {
    this.#files = filesIn(folder)
  }

  /** The offset up to which the folder is written. */
  get end(): number {
    return this.#files.at(-1)?.to ?? 0
  }

  get heldBytes(): number {
    return bytesIn(this.#files)
  }

  get files(): readonly ByteRange[] {
    return this.#files
  }

  /** Writes bytes that are on their way into the log, unless it has them. Says whether the folder now holds them. */
  take(offset: number, bytes: Uint8Array): boolean {
    if (this.fault || this.whyGone()) return false
    const to = offset + bytes.length
    const heldTo = this.#files.reduce((at, file) => (file.from <= at && at < file.to ? file.to : at), offset)
    if (heldTo >= to) return true
    if (heldTo < this.end) return false
    try {
      this.#append(heldTo, bytes.subarray(heldTo - offset))
    } catch (error) {
      this.fault = error as Error
    }
    return !this.fault
  }

  /** Writes what is new. After a fault it goes on with whatever the log still has. */
  catchUp(): void {
    try {
      withRoom(this.folder, () => this.#write())
    } catch (error) {
      this.fault = error as Error
    }
  }

  #write(): void {
    try {
      // A write that failed may have written a part.
      if (this.fault) this.#files = filesIn(this.folder)
      const { loss } = this.log
      if (loss && loss !== this.#statedLoss) stateLoss(this.folder, loss)
      this.#statedLoss = loss
      for (const [offset, bytes] of piecesOf(this.log, this.end)) this.#append(offset, bytes)
      this.fault = undefined
    } catch (error) {
      throw (this.fault = error as Error)
    }
  }

  #append(offset: number, bytes: Uint8Array): void {
    const { log, folder, fault, end } = this
    let last = this.#files.at(-1)
    const fileBytes = Math.max(smallestFileBytes, (log.size - log.droppedBytes) / filesPerLog)
    if (last?.to !== offset || last.to - last.from >= fileBytes) {
      makeFolder(folder)
      this.#prune()
      if (fault && end < offset) stateLoss(folder, { from: end, to: offset, reason: fault.message })
      this.#files.push((last = { from: offset, to: offset }))
    }
    listings.delete(folder)
    appendFileSync(pathOf(folder, last), bytes, { mode: 0o600 })
    last.to += bytes.length
  }

  #prune(): void {
    const kept = this.log.kept()
    // The last file holds the place at which to go on, should the next write fail.
    const dropped = this.#files
      .slice(0, -1)
      .filter((file) => !kept.some(({ from, to }) => from < file.to && file.from < to))
    for (const file of dropped) rmSync(pathOf(this.folder, file), { force: true })
    this.#files = this.#files.filter((file) => !dropped.includes(file))
  }
}

/** Removes a range from a folder that nobody writes to any more, and says why. Several processes may do so at once. */
export function cutOut(folder: string, loss: Loss): void {
  listings.delete(folder)
  const files = filesIn(folder)
  const last = files.find(({ from, to }) => from < loss.to && loss.to < to)
  const rest = last && outputIn(folder).bytes(loss.to, last.to)
  const cut = (file: ByteRange): void => {
    if (file.from < loss.from) truncateSync(pathOf(folder, file), loss.from - file.from)
    else rmSync(pathOf(folder, file), { force: true })
  }
  // Whole files go first, which on a full disk makes the room for what is written below.
  for (const file of files) if (loss.from < file.to && file.to <= loss.to) cut(file)
  stateLoss(folder, loss)
  if (!last || rest?.length !== last.to - loss.to) return
  const draft = join(folder, `rest.${process.pid}`)
  writeFileSync(draft, rest, { mode: 0o600 })
  cut(last)
  renameSync(draft, pathOf(folder, { from: loss.to }))
}

/** Makes the folder's output outlast a power cut. */
export function flush(folder: string): void {
  for (const path of [...filesIn(folder).map((file) => pathOf(folder, file)), folder]) {
    const fd = unlessGone(() => openSync(path, 'r'))
    if (fd === undefined) continue
    try {
      fsyncSync(fd)
    } finally {
      closeSync(fd)
    }
  }
}

function stateLoss(folder: string, loss: Loss): void {
  const path = join(folder, lossFile)
  makeFolder(folder)
  writeFileSync(`${path}.${process.pid}`, JSON.stringify(loss), { mode: 0o600 })
  renameSync(`${path}.${process.pid}`, path)
}
