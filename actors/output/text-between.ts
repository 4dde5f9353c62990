import type { ByteRange, OutputLog } from '../../machines/contract/output.js'

export const lineFeed = 0x0a

/** The kept bytes that come next at `offset`, or an empty range at the end. */
export function keptFrom(log: OutputLog, offset: number): ByteRange {
  const range = log.kept().find(({ to }) => to > offset)
  return range ? { from: Math.max(offset, range.from), to: range.to } : { from: log.size, to: log.size }
}
