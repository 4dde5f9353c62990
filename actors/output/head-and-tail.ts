import type { ByteRange } from '../../machines/contract/output.js'
import { merged, overlap, without } from './ranges.js'

/** Somewhere to keep bytes by position. Positions are first written in order, some skipped, and may be overwritten. */
export interface ByteStore {
  /** Stores bytes at a position. `offset` is their place in the output, for a store that would rather go by that. */
  write(position: number, bytes: Uint8Array, offset: number): void
  /** Fills `into` from the position. */
  read(position: number, into: Uint8Array, offset: number): void
  /** Called before the log says what it keeps, so that a store that has lost bytes can call `discard`. */
  check?(): void
  /** Nothing more will be written. It is called again once the job's owner has been told of the ending. */
  retire?(reported: boolean): void
  /** Frees all that the store holds. */
  release(): void
}

/** Keeps the first bytes of a stream for good and the latest in a ring, within `capacity` bytes of a store. */
export class HeadAndTail {
  #size = 0
  /** Where the stream would end had the last write not failed. The ring may be overwritten up to here. */
  #attemptedSize = 0
  /** What was skipped, in order. */
  #holes: ByteRange[] | undefined
  readonly #headBytes: number
  readonly #ringBytes: number

  constructor(
    readonly store: ByteStore,
    readonly capacity: number,
  ) {
    this.#headBytes = Math.floor(capacity / 4)
    this.#ringBytes = capacity - this.#headBytes
  }

  get size(): number {
    return this.#size
  }

  /** If the store throws, the size stays as it was. */
  append(bytes: Uint8Array): void {
    const from = this.#size
    this.#attemptedSize = Math.max(this.#attemptedSize, from + bytes.length)
    for (const range of this.#headAndTailAt(from + bytes.length)) {
      this.#eachPiece(Math.max(from, range.from), range.to, (position, offset, length) =>
        this.store.write(position, bytes.subarray(offset - from, offset - from + length), offset),
      )
    }
    this.#size += bytes.length
  }

  /** Moves on without writing. */
  skipTo(offset: number): void {
    if (offset <= this.#size) return
    const ranges = this.#headAndTailAt(this.#size)
    const holes = this.#holes?.filter((hole) => ranges.some((range) => overlap(range, hole))) ?? []
    this.#holes = merged([...holes, { from: this.#size, to: offset }])
    this.#size = offset
    this.#attemptedSize = Math.max(this.#attemptedSize, offset)
  }

  /** Copies what another instance has beyond this one's end. */
  catchUpWith(other: HeadAndTail): void {
    for (const { from, to } of other.kept()) {
      if (to <= this.#size) continue
      this.skipTo(from)
      const bytes = new Uint8Array(to - this.#size)
      other.read(this.#size, bytes)
      this.append(bytes)
    }
    this.skipTo(other.size)
  }

  kept(): ByteRange[] {
    const holes = this.#holes
    const ranges = this.#headAndTailAt(this.#size)
    return holes ? ranges.flatMap((range) => without(range, holes)) : ranges
  }

  /** Copies a range that is kept. */
  read(from: number, into: Uint8Array): void {
    this.#eachPiece(from, from + into.length, (position, offset, length) =>
      this.store.read(position, into.subarray(offset - from, offset - from + length), offset),
    )
  }

  #headAndTailAt(size: number): ByteRange[] {
    const head = { from: 0, to: Math.min(size, this.#headBytes) }
    const tail = { from: Math.max(this.#headBytes, this.#attemptedSize - this.#ringBytes), to: size }
    return [head, tail].filter(({ from, to }) => from < to)
  }

  #eachPiece(
    from: number,
    to: number,
    visit: (position: number, offset: number, length: number) => void,
  ): void {
    for (let offset = from; offset < to;) {
      const intoRing = offset - this.#headBytes
      const position = intoRing < 0 ? offset : this.#headBytes + (intoRing % this.#ringBytes)
      const length = Math.min(to - offset, this.capacity - position)
      visit(position, offset, length)
      offset += length
    }
  }
}

/** Takes memory only as it is written to. */
export class MemoryStore implements ByteStore {
  #bytes = new Uint8Array(0)

  constructor(readonly capacity: number) {}

  write(position: number, bytes: Uint8Array): void {
    const end = position + bytes.length
    if (end > this.#bytes.length) {
      const grown = new Uint8Array(Math.min(this.capacity, Math.max(end, this.#bytes.length * 2)))
      grown.set(this.#bytes)
      this.#bytes = grown
    }
    this.#bytes.set(bytes, position)
  }

  read(position: number, into: Uint8Array): void {
    into.set(this.#bytes.subarray(position, position + into.length))
  }

  release(): void {
    this.#bytes = new Uint8Array(0)
  }
}
