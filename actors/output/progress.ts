// Decides which overwritten frames only show progress, and so can be replaced by a count.
import type { ByteRange } from '../../machines/contract/output.js'
import { framesIn, type Frame, type Run } from './frames.js'

export interface Skip extends ByteRange {
  count: number
}

/**
 * A wording that occurs at most this often in a run is rare, and is shown. It may be an error between two frames of a
 * bar.
 */
const fewFrames = 10
/** A run with more rare frames than this is progress that names each file or test, so those are left out too. */
const mostRareFrames = 32
/** A run in which one frame in so many is ragged is a file with carriage returns for line ends. */
const raggedShare = 8

/** The frames to leave out from index `from` on. Earlier bytes are context. A frame that is shown follows each skip. */
export function progressIn(bytes: Uint8Array, from: number): Skip[] {
  if (!mayOverwrite(bytes)) return []
  const frames = framesIn(bytes, from)
  const progress = progressWordings(frames)
  const skips: Skip[] = []
  let open: Skip | undefined
  for (const frame of frames) {
    if (frame.from < from) continue
    if (frame.run && progress.get(frame.run)!.has(frame.wording)) {
      open ??= { from: frame.from, to: frame.from, count: 0 }
      open.count += frame.count
    } else if (open) {
      skips.push({ ...open, to: frame.from })
      open = undefined
    }
  }
  return skips
}

/** Most output has no controls but line ends and colours. */
function mayOverwrite(bytes: Uint8Array): boolean {
  for (let at = bytes.indexOf(0x0d); at !== -1; at = bytes.indexOf(0x0d, at + 1)) {
    if (bytes[at + 1] !== 0x0a) return true
  }
  for (let at = bytes.indexOf(0x1b); at !== -1; at = bytes.indexOf(0x1b, at)) {
    for (at += 2; bytes[at]! >= 0x30 && bytes[at]! < 0x40;) at++
    if (bytes[at] !== 0x6d) return true
  }
  return bytes.includes(0x08)
}

/** For each run, the wordings that are progress, with the number of frames that have each. */
function progressWordings(frames: Frame[]): Map<Run, Map<number, number>> {
  const runs = new Map<Run, Map<number, number>>()
  for (const { run, wording, count } of frames) {
    if (!run) continue
    const counts = runs.get(run) ?? new Map<number, number>()
    runs.set(run, counts.set(wording, (counts.get(wording) ?? 0) + count))
  }
  for (const [run, counts] of runs) {
    let all = 0
    let rare = 0
    for (const count of counts.values()) {
      all += count
      if (count <= fewFrames) rare += count
    }
    if (!run.isDrawn && run.ragged * raggedShare >= all) counts.clear()
    if (rare > mostRareFrames) continue
    for (const [wording, count] of counts) if (count <= fewFrames) counts.delete(wording)
  }
  return runs
}
