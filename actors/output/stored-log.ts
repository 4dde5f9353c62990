import type { OutputLog } from '../../machines/contract/output.js'
import type { KeptOutput } from '../../machines/contract/store.js'
import { ignore } from '../call-safely.js'
import { droppedFrom, textOf } from './output-log.js'
import { overlap } from './ranges.js'

/**
 * A log over what a store kept. Its bytes stay in the store until they are read, and the store may remove them before
 * that.
 */
export function logFromStore(output: KeptOutput, writtenBytes = 0): OutputLog {
  const size = Math.max(writtenBytes, output.kept().at(-1)?.to ?? 0)
  const log: OutputLog = {
    size,
    get droppedBytes() {
      return droppedFrom(size, output.kept())
    },
    get loss() {
      return output.loss
    },
    ended: true,
    kept: () => output.kept(),
    bytes: (from, to) => output.bytes(from, to),
    text: (from, maxBytes) => textOf(log, from, maxBytes),
    watch: () => ignore,
    write: ignore,
    skip: ignore,
    end: ignore,
    release: ignore,
  }
  return log
}

/** Brings a live log up to the end of a stored one, so that every offset keeps its meaning. */
export function catchUp(log: OutputLog, stored: OutputLog): void {
  for (const { from, to } of stored.kept()) {
    if (to <= log.size) continue
    const gap = { from: log.size, to: Math.max(log.size, from) }
    log.skip(gap.to - gap.from, stored.loss && overlap(stored.loss, gap) ? stored.loss.reason : undefined)
    log.write(stored.bytes(log.size, to))
  }
}
