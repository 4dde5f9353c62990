// A log on disk: a folder of files that only grow, each named for the offset of its first byte. One process can
// read it while another writes, and a writer that is killed leaves nothing half done.
import {
  appendFileSync,
  closeSync,
  mkdirSync,
  openSync,
  readdirSync,
  readSync,
  rmSync,
  statSync,
} from 'node:fs'
import { join } from 'node:path'
import type { ByteRange, KeptOutput, OutputLog } from '../actors/index.js'

const smallestFileBytes = 1024
const filesPerLog = 16
const pieceBytes = 64 * 1024

/** Keeps the folder equal to what the log keeps, give or take two files. It goes on from what is there. */
export function mirror(log: OutputLog, folder: string, onFault: (error: unknown) => void): void {
  let files = filesIn(folder)

  const append = (offset: number, bytes: Uint8Array): void => {
    let last = files.at(-1)
    const fileBytes = Math.max(smallestFileBytes, (log.size - log.droppedBytes) / filesPerLog)
    if (last?.to !== offset || last.to - last.from >= fileBytes) {
      mkdirSync(folder, { recursive: true, mode: 0o700 })
      prune()
      files.push((last = { from: offset, to: offset }))
    }
    appendFileSync(pathOf(folder, last), bytes, { mode: 0o600 })
    last.to += bytes.length
  }
  const prune = (): void => {
    const kept = log.kept()
    const dropped = files.filter((file) => !kept.some(({ from, to }) => from < file.to && file.from < to))
    for (const file of dropped) rmSync(pathOf(folder, file), { force: true })
    files = files.filter((file) => !dropped.includes(file))
  }
  const catchUp = (): void => {
    try {
      for (const [offset, bytes] of piecesOf(log, files.at(-1)?.to ?? 0)) append(offset, bytes)
    } catch (error) {
      unwatch()
      onFault(error)
    }
  }
  const unwatch = log.watch(catchUp)
  catchUp()
}

/** The folder as it is now. Bytes whose file has gone since then are cut short. */
export function outputIn(folder: string): KeptOutput {
  const files = filesIn(folder)
  return {
    kept() {
      const ranges: ByteRange[] = []
      for (const file of files) {
        if (ranges.at(-1)?.to === file.from) ranges.at(-1)!.to = file.to
        else ranges.push({ ...file })
      }
      return ranges
    },
    bytes(from, to) {
      const pieces: Uint8Array[] = []
      for (const file of files) {
        if (from < file.from || from >= Math.min(to, file.to)) continue
        const length = Math.min(to, file.to) - from
        const piece = unlessGone(() => readPart(pathOf(folder, file), from - file.from, length))
        if (piece) pieces.push(piece)
        from += piece?.length ?? 0
      }
      return Buffer.concat(pieces)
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
export function writeAt(log: OutputLog, offset: number, bytes: Uint8Array): void {
  log.skip(Math.max(0, offset - log.size))
  log.write(bytes.subarray(log.size - offset))
}

export function copyOutput(output: KeptOutput, log: OutputLog): void {
  for (const [offset, bytes] of piecesOf(output, log.size)) writeAt(log, offset, bytes)
}

export function unlessGone<Result>(read: () => Result): Result | undefined {
  try {
    return read()
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error
    return undefined
  }
}

function filesIn(folder: string): ByteRange[] {
  const names = unlessGone(() => readdirSync(folder)) ?? []
  return names
    .filter((name) => /^\d+\.log$/.test(name))
    .map((name) => parseInt(name))
    .sort((a, b) => a - b)
    .map((from) => ({ from, to: from + (unlessGone(() => statSync(pathOf(folder, { from })).size) ?? 0) }))
    .filter(({ from, to }) => from < to)
}

function pathOf(folder: string, { from }: Pick<ByteRange, 'from'>): string {
  return join(folder, `${from}.log`)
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
