import type { ByteRange } from '../../machines/contract/output.js'

/** Somewhere to keep bytes by position. Positions are first written in order, some skipped, and may be overwritten. */
export interface ByteStore {
  write(position: number, bytes: Uint8Array): void
  /** Fills `into` from the position. */
  read(position: number, into: Uint8Array): void
  release(): void
}

/** Keeps the first bytes of a stream for good and the latest in a ring, within `capacity` bytes of a store. */
export class HeadAndTail {
  #size = 0
  /** Where the stream would end had the last write not failed. The ring may be overwritten up to here. */
  #reach = 0
  readonly #headBytes: number
  readonly #ringBytes: number

  constructor(
    readonly store: ByteStore,
    readonly capacity: number,
  ) {
    this.#headBytes = Math.floor(capacity / 4)
    this.#ringBytes = capacity - this.#headBytes
  }

  append(bytes: Uint8Array): void {
    const from = this.#size
    this.#reach = from + bytes.length
    for (const range of this.#keptOf(this.#reach)) {
      this.#eachPiece(Math.max(from, range.from), range.to, (position, offset, length) =>
        this.store.write(position, bytes.subarray(offset - from, offset - from + length)),
      )
    }
    this.#size = this.#reach
  }

  /** Moves on without writing. The caller must not read the part that was skipped. */
  skip(byteCount: number): void {
    this.#reach = this.#size += byteCount
  }

  kept(): ByteRange[] {
    return this.#keptOf(this.#size)
  }

  /** Copies a range that is kept. */
  read(from: number, into: Uint8Array): void {
    this.#eachPiece(from, from + into.length, (position, offset, length) =>
      this.store.read(position, into.subarray(offset - from, offset - from + length)),
    )
  }

  #keptOf(size: number): ByteRange[] {
    const head = { from: 0, to: Math.min(size, this.#headBytes) }
    const tail = { from: Math.max(this.#headBytes, this.#reach - this.#ringBytes), to: size }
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
