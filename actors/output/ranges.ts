import type { ByteRange, OutputLog } from '../../machines/contract/output.js'

export function overlap(a: ByteRange, b: ByteRange): boolean {
  return a.from < b.to && b.from < a.to
}

/** The same bytes in as few ranges as can be, in order. */
export function merged(ranges: ByteRange[]): ByteRange[] {
  const all: ByteRange[] = []
  for (const { from, to } of ranges.toSorted((a, b) => a.from - b.from)) {
    const last = all.at(-1)
    if (last && from <= last.to) last.to = Math.max(last.to, to)
    else all.push({ from, to })
  }
  return all
}

/** The parts of a range that lie between holes, which are in order. */
export function without({ from, to }: ByteRange, holes: ByteRange[]): ByteRange[] {
  const parts: ByteRange[] = []
  for (const hole of [...holes, { from: to, to }]) {
    if (from < Math.min(to, hole.from)) parts.push({ from, to: Math.min(to, hole.from) })
    from = Math.max(from, hole.to)
  }
  return parts
}

/** The first range that the log still has at or after `offset`, or an empty range at its end. */
export function keptFrom(log: OutputLog, offset: number): ByteRange {
  const range = log.kept().find(({ to }) => to > offset)
  return range ? { from: Math.max(offset, range.from), to: range.to } : { from: log.size, to: log.size }
}
