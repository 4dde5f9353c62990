import type { ByteRange, JobRegistry, Owner } from '../../../actors/index.js'

/** A job whose output is being put before the model. */
export interface Source {
  jobs: JobRegistry
  owner: Owner | undefined
  id: string
  limitBytes: number
  shown: Shown
}

const lineFeed = 0x0a
const lookBackBytes = 64 * 1024

/** The parts of one job's output that the model has seen, and that a wait therefore takes for old news. */
export class Shown {
  /** In order, and apart. */
  #ranges: ByteRange[] = []

  add(from: number, to: number): void {
    if (from >= to) return
    const before = this.#ranges.filter((range) => range.to < from)
    const after = this.#ranges.filter((range) => range.from > to)
    const touching = this.#ranges.slice(before.length, this.#ranges.length - after.length)
    const joined = {
      from: Math.min(from, touching[0]?.from ?? from),
      to: Math.max(to, touching.at(-1)?.to ?? to),
    }
    this.#ranges = [...before, joined, ...after]
  }

  /** Where the last part that has been seen before this offset ends. */
  endBefore(offset: number): number {
    return Math.min(offset, this.#ranges.findLast(({ from }) => from < offset)?.to ?? 0)
  }

  /** The first offset, from this one on, that has not been seen. */
  endFrom(offset: number): number {
    return this.#ranges.find(({ from, to }) => from <= offset && offset < to)?.to ?? offset
  }
}

export function extentOf({ jobs, id, owner }: Pick<Source, 'jobs' | 'id' | 'owner'>) {
  const { size, cursor } = jobs.peek(id, owner, { offset: Number.MAX_SAFE_INTEGER })
  return { size, cursor }
}

/** Where the text after the last few line feeds begins. With 0 it is the line that is being written. */
export function startOfLastLines(source: Source, lineFeeds: number): number {
  const from = Math.max(0, extentOf(source).size - lookBackBytes)
  const { bytes, offset } = source.jobs.peekBytes(source.id, source.owner, { offset: from })
  let at = bytes.length
  for (let found = 0; found <= lineFeeds && at >= 0; found++) {
    at = at === 0 ? -1 : bytes.lastIndexOf(lineFeed, at - 1)
  }
  return offset + at + 1
}

/** Notes that the model is given this text, which is the end of the output. */
export function showTail(source: Source, text: string): void {
  if (text) source.shown.add(startOfLastLines(source, text.split('\n').length - 1), extentOf(source).size)
}
