import type { ByteRange, Loss, OutputLog, OutputText } from '../../machines/contract/output.js'
import { describe, rules } from '../../machines/validation.js'
import { callSafely, ignore } from '../call-safely.js'
import { checked } from '../job-error.js'
import { defaultMaxBytes, excerpt, lossLine } from './excerpts.js'
import { HeadAndTail, MemoryStore, type ByteStore } from './head-and-tail.js'
import { merged, without } from './ranges.js'
import { byteLength, encode } from './utf8.js'

/** The options of `createOutputLog`. */
export interface OutputLogOptions {
  /** The most that is kept in memory: a quarter for the beginning, the rest for the end. Default: 4 MiB. */
  memoryBytes?: number | undefined
  /**
   * A larger store, opened once memory is full. While it fails, each write tries it again, and a warning goes out if
   * that costs output. It may call `discard` to give up all that it holds, which leaves the beginning and the end.
   */
  spill?: { maxBytes: number; open(discard: (reason: string) => void): ByteStore } | undefined
}

/** Creates a log for a producer's `log` hook. When it is full, it keeps the beginning and the end of the output. */
export function createOutputLog({ memoryBytes = 4 * 1024 * 1024, spill }: OutputLogOptions = {}): OutputLog {
  checked('memoryBytes', memoryBytes, rules.limit)
  if (spill) checked('spill.maxBytes', spill.maxBytes, rules.limit)
  return new Log(new HeadAndTail(new MemoryStore(memoryBytes), memoryBytes), spill)
}

class Log implements OutputLog {
  warning: string | undefined
  #loss: Loss | undefined
  #size = 0
  #ended = false
  /** The copy in memory, and then the spill if one is open. Memory gets every write, in case the spill fails. */
  #copies: HeadAndTail[]
  #spill: OutputLogOptions['spill']
  /** The first half of a surrogate pair that ended the last chunk. */
  #halfCharacter = ''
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

  get loss(): Loss | undefined {
    this.#copies[1]?.store.check?.()
    return this.#loss
  }

  get droppedBytes(): number {
    return droppedFrom(this.#size, this.kept())
  }

  // A property, so that a producer can hand it out on its own.
  readonly write = (chunk: string | Uint8Array): void => {
    if (this.#ended) return
    const pendingHalf = this.#halfCharacter
    if (typeof chunk === 'string') {
      const text = pendingHalf + chunk
      this.#halfCharacter = /[\ud800-\udbff]/.test(text.slice(-1)) ? text.slice(-1) : ''
      this.#append(encode(this.#halfCharacter ? text.slice(0, -1) : text))
    } else {
      checked('output', chunk, bytesRule)
      this.#halfCharacter = ''
      if (pendingHalf) this.#append(encode(pendingHalf))
      this.#append(chunk)
    }
  }

  skip(byteCount: number, reason?: string): void {
    if (checked('byteCount', byteCount, rules.count) === 0 || this.#ended) return
    if (this.#halfCharacter) this.write(new Uint8Array(0))
    const to = this.#size + byteCount
    if (reason) this.#loss = { from: this.#size, to, reason }
    this.#advance(byteCount, (copy) => copy.skipTo(to))
  }

  end(): void {
    if (this.#ended) return
    if (this.#halfCharacter) this.write(new Uint8Array(0))
    this.#ended = true
    this.#listeners = undefined
    this.#retire(false)
  }

  markReported(): void {
    if (this.#ended) this.#retire(true)
  }

  release(): void {
    this.end()
    this.#releaseCopiesFrom(0)
  }

  kept(): ByteRange[] {
    this.#copies[1]?.store.check?.()
    return merged(this.#copies.flatMap((copy) => copy.kept()))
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
    const fault = this.#advanceSpill(byteCount, step)
    step(this.#copies[0]!)
    this.#size += byteCount
    const warning = fault === undefined ? undefined : this.#noteFault(fault)
    for (const listener of this.#listeners ?? [])
      callSafely(ignore, 'a log listener', () => listener(warning))
  }

  /** Applies the step to the spill, once memory is full. If that fails, it returns the cause. */
  #advanceSpill(byteCount: number, step: (copy: HeadAndTail) => void): string | undefined {
    const memory = this.#copies[0]!
    if (!this.#spill || this.#size + byteCount <= memory.capacity) return undefined
    try {
      const spilled = (this.#copies[1] ??= new HeadAndTail(
        this.#spill.open(this.#discard),
        this.#spill.maxBytes,
      ))
      if (spilled.size < memory.size) spilled.catchUpWith(memory)
      step(spilled)
      return undefined
    } catch (error) {
      return describe(error)
    }
  }

  /**
   * Records a loss if memory no longer has what the spill failed to take. Returns a warning for the first such loss.
   */
  #noteFault(cause: string): string | undefined {
    const gap = this.#gaps().at(-1)
    if (!gap || gap.to <= (this.#copies[1]?.size ?? 0)) return undefined
    this.#loss = { ...gap, reason: cause }
    if (this.warning) return undefined
    return (this.warning = `output is being dropped, apart from its beginning and its end: ${cause}`)
  }

  readonly #discard = (reason: string): void => {
    const { droppedBytes } = this
    this.#releaseCopiesFrom(1)
    const gaps = this.#gaps()
    if (this.droppedBytes > droppedBytes) this.#loss = { from: gaps[0]!.from, to: gaps.at(-1)!.to, reason }
  }

  #gaps(): ByteRange[] {
    return without({ from: 0, to: this.#size }, this.kept())
  }

  #retire(reported: boolean): void {
    callSafely(ignore, 'retire', () => this.#copies[1]?.store.retire?.(reported))
  }

  #releaseCopiesFrom(firstCopy: number): void {
    for (const { store } of this.#copies.splice(firstCopy))
      callSafely(ignore, 'release', () => store.release())
  }
}

/** An excerpt, and then a line on any loss in it, if that leaves at least half of the room. */
export function textOf(log: OutputLog, from = 0, maxBytes = defaultMaxBytes): OutputText {
  checked('offset', from, rules.count)
  checked('maxBytes', maxBytes, rules.limit)
  const note = lossLine(log, { from, to: log.size })
  if (!note || byteLength(note) > maxBytes / 2) return excerpt(log, from, maxBytes)
  const part = excerpt(log, from, maxBytes - byteLength(note) - 1)
  return { ...part, text: part.text + (part.text.endsWith('\n') ? '' : '\n') + note }
}

export function droppedFrom(size: number, kept: ByteRange[]): number {
  return kept.reduce((dropped, { from, to }) => dropped - (to - from), size)
}

const bytesRule = {
  expected: 'a string or a Uint8Array',
  // `instanceof` would refuse an array from another realm.
  test: (value: unknown) => Object.prototype.toString.call(value) === '[object Uint8Array]',
}
