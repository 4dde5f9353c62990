import type { ByteRange, OutputLog, OutputText } from '../../machines/contract/output.js'
import { describe, rules } from '../../machines/validation.js'
import { contain, ignore } from '../contain.js'
import { checked } from '../job-error.js'
import { defaultMaxBytes, excerpt } from './excerpts.js'
import { HeadAndTail, MemoryStore, type ByteStore } from './head-and-tail.js'
import { encode } from './utf8.js'

export interface OutputLogOptions {
  /** The most that is kept in memory: a quarter for the beginning, the rest for the end. Default: 4 MiB. */
  memoryBytes?: number | undefined
  /** A larger store, opened once memory is full. If it fails, it keeps what it has and a warning goes out. */
  spill?: { maxBytes: number; open(): ByteStore } | undefined
}

export function createOutputLog({ memoryBytes = 4 * 1024 * 1024, spill }: OutputLogOptions = {}): OutputLog {
  checked('memoryBytes', memoryBytes, rules.limit)
  if (spill) checked('spill.maxBytes', spill.maxBytes, rules.limit)
  return new Log(new HeadAndTail(new MemoryStore(memoryBytes), memoryBytes), spill)
}

class Log implements OutputLog {
  warning: string | undefined
  #size = 0
  #ended = false
  /** Memory first. It takes every write, so the beginning and the end survive whatever befalls the spill. */
  #copies: HeadAndTail[]
  #spill: OutputLogOptions['spill']
  /** The first half of a surrogate pair that ended the last chunk. */
  #halfCharacter = ''
  /** What was skipped, in order. The copies count these ranges as kept, but never had them. */
  #holes: ByteRange[] | undefined
  #listeners: Set<(warning?: string) => void> | undefined

  constructor(memory: HeadAndTail, spill: OutputLogOptions['spill']) {
    this.#copies = [memory]
    this.#spill = spill
  }

  get size(): number {
    return this.#size
  }

  get ended(): boolean {
    return this.#ended
  }

  get droppedBytes(): number {
    return droppedFrom(this.#size, this.kept())
  }

  // A property, so that a producer can hand it out on its own.
  readonly write = (chunk: string | Uint8Array): void => {
    if (this.#ended) return
    const held = this.#halfCharacter
    if (typeof chunk === 'string') {
      const text = held + chunk
      this.#halfCharacter = /[\ud800-\udbff]/.test(text.slice(-1)) ? text.slice(-1) : ''
      this.#append(encode(this.#halfCharacter ? text.slice(0, -1) : text))
    } else {
      checked('output', chunk, bytesRule)
      this.#halfCharacter = ''
      if (held) this.#append(encode(held))
      this.#append(chunk)
    }
  }

  skip(byteCount: number): void {
    if (checked('byteCount', byteCount, rules.count) === 0 || this.#ended) return
    if (this.#halfCharacter) this.write(new Uint8Array(0))
    const held = this.#held()
    const isHeld = (hole: ByteRange) => held.some(({ from, to }) => from < hole.to && hole.from < to)
    this.#holes = [...(this.#holes?.filter(isHeld) ?? []), { from: this.#size, to: this.#size + byteCount }]
    this.#advance(byteCount, (copy) => copy.skip(byteCount))
  }

  end(): void {
    if (this.#halfCharacter) this.write(new Uint8Array(0))
    this.#ended = true
    this.#listeners = undefined
  }

  release(): void {
    this.end()
    for (const { store } of this.#copies.splice(0)) contain(ignore, 'release', () => store.release())
  }

  kept(): ByteRange[] {
    const holes = this.#holes
    return holes ? this.#held().flatMap((range) => without(range, holes)) : this.#held()
  }

  #held(): ByteRange[] {
    const merged: ByteRange[] = []
    for (const range of this.#copies.flatMap((copy) => copy.kept()).sort((a, b) => a.from - b.from)) {
      const last = merged.at(-1)
      if (last && range.from <= last.to) last.to = Math.max(last.to, range.to)
      else merged.push(range)
    }
    return merged
  }

  bytes(from: number, to: number): Uint8Array {
    const keptTo = this.kept().find((range) => range.from <= from && from < range.to)?.to ?? from
    const bytes = new Uint8Array(Math.max(0, Math.min(to, keptTo) - from))
    for (let offset = from; offset < from + bytes.length;) {
      for (const copy of this.#copies) {
        const range = copy.kept().find((kept) => kept.from <= offset && offset < kept.to)
        if (!range) continue
        const piece = bytes.subarray(offset - from, range.to - from)
        copy.read(offset, piece)
        offset += piece.length
      }
    }
    return bytes
  }

  text(from?: number, maxBytes?: number): OutputText {
    return textOf(this, from, maxBytes)
  }

  watch(listener: (warning?: string) => void): () => void {
    const listeners = this.#ended ? undefined : (this.#listeners ??= new Set()).add(listener)
    return () => listeners?.delete(listener)
  }

  #append(bytes: Uint8Array): void {
    if (bytes.length > 0) this.#advance(bytes.length, (copy) => copy.append(bytes))
  }

  #advance(byteCount: number, step: (copy: HeadAndTail) => void): void {
    const warning = this.#advanceSpill(byteCount, step)
    this.warning ??= warning
    step(this.#copies[0]!)
    this.#size += byteCount
    for (const listener of this.#listeners ?? []) contain(ignore, 'a log listener', () => listener(warning))
  }

  #advanceSpill(byteCount: number, step: (copy: HeadAndTail) => void): string | undefined {
    if (!this.#spill || this.#size + byteCount <= this.#copies[0]!.capacity) return undefined
    try {
      if (!this.#copies[1]) {
        const earlier = new Uint8Array(this.#size)
        this.#copies[0]!.read(0, earlier)
        const spilled = new HeadAndTail(this.#spill.open(), this.#spill.maxBytes)
        this.#copies.push(spilled)
        spilled.append(earlier)
      }
      step(this.#copies[1]!)
      return undefined
    } catch (error) {
      this.#spill = undefined
      return `output is being dropped, apart from its beginning and its end: ${describe(error)}`
    }
  }
}

export function textOf(log: OutputLog, from = 0, maxBytes = defaultMaxBytes): OutputText {
  return excerpt(log, checked('offset', from, rules.count), checked('maxBytes', maxBytes, rules.limit))
}

export function droppedFrom(size: number, kept: ByteRange[]): number {
  return kept.reduce((dropped, { from, to }) => dropped - (to - from), size)
}

/** The parts of a range that lie between holes, which are in order. */
function without({ from, to }: ByteRange, holes: ByteRange[]): ByteRange[] {
  const parts: ByteRange[] = []
  for (const hole of [...holes, { from: to, to }]) {
    if (from < Math.min(to, hole.from)) parts.push({ from, to: Math.min(to, hole.from) })
    from = Math.max(from, hole.to)
  }
  return parts
}

const bytesRule = {
  expected: 'a string or a Uint8Array',
  // `instanceof` would refuse an array from another realm.
  test: (value: unknown) => Object.prototype.toString.call(value) === '[object Uint8Array]',
}
