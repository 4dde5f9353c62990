// A log on disk: a folder of files that only grow, each named for the offset of its first byte. One process can
// read it while another writes, and a writer that is killed leaves nothing half done.
import { closeSync, openSync, readdirSync, readFileSync, readSync, statSync } from 'node:fs'
import { join } from 'node:path'
import type { ByteRange, KeptOutput, OutputLog } from '../../actors/index.js'

const pieceBytes = 64 * 1024

/** Holds the log's `loss`, if it has one. */
export const lossFile = 'loss.json'

/** The folder as it is now. Bytes whose file has gone since then are cut short. */
export function outputIn(folder: string): KeptOutput {
  // In this order, since a writer states a loss before it writes what follows.
  const files = filesIn(folder)
  return {
    loss: lossIn(folder, files),
    kept() {
      const ranges: ByteRange[] = []
      for (const file of files) {
        if (ranges.at(-1)?.to === file.from) ranges.at(-1)!.to = file.to
        else ranges.push({ ...file })
      }
      return ranges
    },
    bytes: (from, to) => bytesOf(folder, files, { from, to }),
  }
}

export function bytesOf(folder: string, files: readonly ByteRange[], { from, to }: ByteRange): Uint8Array {
  const pieces: Uint8Array[] = []
  for (const file of files) {
    if (from < file.from || from >= Math.min(to, file.to)) continue
    const length = Math.min(to, file.to) - from
    const piece = unlessGone(() => readPart(pathOf(folder, file), from - file.from, length))
    if (piece) pieces.push(piece)
    from += piece?.length ?? 0
  }
  return Buffer.concat(pieces)
}

/** What `currentOutputIn` has seen in this turn, by folder. */
export const listings = new Map<string, KeptOutput>()

/** The folder as it is whenever it is read, for another process may remove some of it at any time. */
export function currentOutputIn(folder: string): KeptOutput {
  const listed = (): KeptOutput => {
    if (listings.size === 0) queueMicrotask(() => listings.clear())
    return listings.get(folder) ?? listings.set(folder, outputIn(folder)).get(folder)!
  }
  return {
    kept: () => listed().kept(),
    bytes(from, to) {
      const bytes = listed().bytes(from, to)
      if (bytes.length < to - from) listings.delete(folder)
      return bytes
    },
    get loss() {
      return listed().loss
    },
  }
}

/** What is kept from an offset on, in small pieces, each with its own offset. */
export function* piecesOf(output: KeptOutput, offset: number): Generator<[number, Uint8Array]> {
  for (const { from, to } of output.kept()) {
    for (let at = Math.max(from, offset); at < to; at += pieceBytes) {
      const bytes = output.bytes(at, Math.min(to, at + pieceBytes))
      if (bytes.length > 0) yield [at, bytes]
    }
  }
}

/** Puts bytes at their offset in a log, which may have some of them already or lack some before them. */
export function writeAt(log: OutputLog, offset: number, bytes: Uint8Array, loss?: KeptOutput['loss']): void {
  const explainsGap = loss && loss.from < offset && log.size < loss.to
  log.skip(Math.max(0, offset - log.size), explainsGap ? loss.reason : undefined)
  log.write(bytes.subarray(log.size - offset))
}

export function copyOutput(output: KeptOutput, log: OutputLog): void {
  for (const [offset, bytes] of piecesOf(output, log.size)) writeAt(log, offset, bytes, output.loss)
}

export function unlessGone<Result>(read: () => Result): Result | undefined {
  try {
    return read()
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error
    return undefined
  }
}

export function filesIn(folder: string): ByteRange[] {
  const names = unlessGone(() => readdirSync(folder)) ?? []
  return names
    .filter((name) => /^\d+\.log$/.test(name))
    .map((name) => parseInt(name))
    .sort((a, b) => a - b)
    .flatMap((from) => {
      const stats = unlessGone(() => statSync(pathOf(folder, { from })))
      return stats?.isFile() && stats.size > 0 ? [{ from, to: from + stats.size }] : []
    })
}

export function pathOf(folder: string, { from }: Pick<ByteRange, 'from'>): string {
  return join(folder, `${from}.log`)
}

export function bytesIn(ranges: ByteRange[]): number {
  return ranges.reduce((sum, { from, to }) => sum + to - from, 0)
}

/** The stated loss, less what the files still hold of it at either end. */
function lossIn(folder: string, files: ByteRange[]): KeptOutput['loss'] {
  const text = unlessGone(() => readFileSync(join(folder, lossFile), 'utf8'))
  // A power cut can leave the file empty.
  if (!text) return undefined
  const loss = JSON.parse(text) as NonNullable<KeptOutput['loss']>
  for (const { from, to } of files) if (from <= loss.from && loss.from < to) loss.from = to
  for (const { from, to } of files.toReversed()) if (from < loss.to && loss.to <= to) loss.to = from
  return loss.from < loss.to ? loss : undefined
}

function readPart(path: string, position: number, length: number): Uint8Array {
  const fd = openSync(path, 'r')
  try {
    const bytes = Buffer.allocUnsafe(length)
    return bytes.subarray(0, readSync(fd, bytes, 0, length, position))
  } finally {
    closeSync(fd)
  }
}
