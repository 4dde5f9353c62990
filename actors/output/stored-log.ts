import type { OutputLog } from '../../machines/contract/output.js'
import type { KeptOutput } from '../../machines/contract/store.js'
import { ignore } from '../contain.js'
import { droppedFrom, textOf } from './output-log.js'

/** A log over what a store kept. Its bytes stay in the store until they are read. */
export function logOver(output: KeptOutput, writtenBytes = 0): OutputLog {
  const size = Math.max(writtenBytes, output.kept().at(-1)?.to ?? 0)
  const log: OutputLog = {
    size,
    droppedBytes: droppedFrom(size, output.kept()),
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
    log.skip(Math.max(0, from - log.size))
    log.write(stored.bytes(log.size, to))
  }
}
