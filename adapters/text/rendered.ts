import { createOutputLog } from '../../actors/index.js'

/** Finished output as a log gives it: as clean text, and its beginning and end if it does not fit. */
export function rendered(output: string | Uint8Array, maxBytes = Number.MAX_SAFE_INTEGER): string {
  const log = createOutputLog({ memoryBytes: Buffer.byteLength(output) + 1 })
  log.write(output)
  log.end()
  return log.text(0, maxBytes).text
}
