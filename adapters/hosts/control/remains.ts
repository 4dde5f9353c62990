import type { OutputLog } from '../../../actors/index.js'
import { logFromStore } from '../../../actors/internal.js'

const recentBytes = 64 * 1024
const lastingBytes = 4096

/** The end of a finished job's output, for when its record has gone. */
export class Remains {
  #log: OutputLog

  constructor(log: OutputLog) {
    this.#log = endOf(log, recentBytes)
  }

  get log(): OutputLog {
    return this.#log
  }

  /** For a job that is no longer among the latest. */
  shrink(): void {
    if (this.#log.size - this.#log.droppedBytes > lastingBytes) this.#log = endOf(this.#log, lastingBytes)
  }
}

/** A copy of the last bytes, which begins with a whole line if there is one. */
function endOf(log: OutputLog, length: number): OutputLog {
  const { size } = log
  const last = log.kept().at(-1)
  const end = log.bytes(last?.to === size ? Math.max(last.from, size - length) : size, size)
  const lineStart = end.length < size ? end.subarray(0, -1).indexOf(0x0a) + 1 : 0
  return logEndingIn(new Uint8Array(end.subarray(lineStart)), size)
}

function logEndingIn(end: Uint8Array, size: number): OutputLog {
  const start = size - end.length
  const kept = () => (start < size ? [{ from: start, to: size }] : [])
  const bytes = (from: number, to: number) =>
    from < start ? new Uint8Array() : end.slice(from - start, to - start)
  return logFromStore({ kept, bytes }, size)
}
