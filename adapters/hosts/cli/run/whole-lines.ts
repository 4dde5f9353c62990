import type { JobId, JobRegistry, Owner } from '../../../../actors/index.js'
import { rendered } from '../../../text/rendered.js'

const lineFeed = 0x0a
const longestLineBytes = 1024 * 1024

/**
 * A job's output in batches of finished lines, until the job has ended. A page from `follow` may stop inside a
 * line, or repeat one that was rewritten, so each line is read again from its start once its end is there.
 */
export async function* wholeLines(
  jobs: JobRegistry,
  id: JobId,
  owner: Owner,
  toLines = cleanLines,
): AsyncGenerator<string[]> {
  let lineStart = 0
  for await (const { nextOffset } of jobs.follow(id, owner)) yield* linesUpTo(nextOffset, false)
  yield* linesUpTo(Infinity, true)

  function* linesUpTo(end: number, ended: boolean): Generator<string[]> {
    while (lineStart < end) {
      const { bytes, offset } = jobs.peekBytes(id, owner, { offset: lineStart, maxBytes: longestLineBytes })
      const gap = offset > lineStart ? [`[… bytes ${lineStart} to ${offset} left out …]`] : []
      // The rest of a line never comes if the job is over, or if the log has dropped it.
      const isCutOff = ended || offset + bytes.length < end
      const length = printableLength(bytes, isCutOff)
      if (length === 0) return
      lineStart = offset + length
      yield [...gap, ...toLines(bytes.subarray(0, length))]
    }
  }
}

function printableLength(bytes: Uint8Array, isCutOff: boolean): number {
  const finished = bytes.lastIndexOf(lineFeed) + 1
  if (finished > 0) return finished
  if (bytes.length < longestLineBytes) return isCutOff ? bytes.length : 0
  // An overlong line is broken before the first byte of a character.
  const lastCharacter = bytes.subarray(-4).findLastIndex((byte) => (byte & 0xc0) !== 0x80)
  return bytes.length - 4 + Math.max(0, lastCharacter)
}

export function cleanLines(bytes: Uint8Array): string[] {
  const lines = rendered(bytes).split('\n')
  return lines.at(-1) === '' ? lines.slice(0, -1) : lines
}
