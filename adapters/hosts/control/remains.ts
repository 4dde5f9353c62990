import type { HeldJob } from '../../../actors/index.js'

/** What it takes to read a job's bytes. */
export type Bytes = Pick<HeldJob, 'peekBytes'>

const recentBytes = 64 * 1024
const lastingBytes = 4096

export const sizeOf = (output: Bytes): number => output.peekBytes({ offset: Number.MAX_SAFE_INTEGER }).offset

/** The last run of kept bytes before an offset, up to a length. It is empty, and at 0, if there is none. */
export function bytesBefore(output: Bytes, before: number, length: number) {
  const keptFrom = (offset: number) => output.peekBytes({ offset, maxBytes: 1 }).offset
  let end = before
  if (before > 0 && keptFrom(before - 1) >= before) {
    // It lies in a gap, whose beginning is the first offset from which nothing is kept until `before`.
    for (let low = 0; low < end;) {
      const middle = Math.floor((low + end) / 2)
      if (keptFrom(middle) >= before) end = middle
      else low = middle + 1
    }
  }
  let part = { bytes: new Uint8Array() as Uint8Array, offset: end }
  for (let from = Math.max(0, end - length); from < end; from = part.offset + part.bytes.length) {
    const offset = keptFrom(from)
    part = output.peekBytes({ offset, maxBytes: Math.max(1, end - offset) })
    if (part.bytes.length === 0) break
  }
  return part
}

/** The end of a finished job's output, for when its record has gone. */
export class Remains implements Bytes {
  readonly #size: number
  #bytes: Uint8Array

  constructor(output: Bytes) {
    this.#size = sizeOf(output)
    const { bytes, offset } = bytesBefore(output, this.#size, recentBytes)
    this.#bytes = offset + bytes.length === this.#size ? bytes : new Uint8Array()
    this.#keep(recentBytes)
  }

  /** For a job that is no longer among the latest. */
  shrink(): void {
    if (this.#bytes.length > lastingBytes) this.#keep(lastingBytes)
  }

  readonly peekBytes: Bytes['peekBytes'] = ({ offset = 0, maxBytes = Infinity } = {}) => {
    const start = this.#size - this.#bytes.length
    const from = Math.min(Math.max(offset, start), this.#size)
    return { bytes: this.#bytes.subarray(from - start, from - start + maxBytes), offset: from }
  }

  /** A copy, which begins with a whole line if there is one. */
  #keep(length: number): void {
    const end = this.#bytes.subarray(-length)
    const lineStart = end.length < this.#size ? end.subarray(0, -1).indexOf(0x0a) + 1 : 0
    this.#bytes = new Uint8Array(end.subarray(lineStart))
  }
}
