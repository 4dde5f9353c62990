import type { LogPage } from '../../../control/wire.js'
import { ask } from '../ask.js'
import { pathTo, type Job } from '../hosts.js'
import { blocksOf, extend, gap, isUnfinished, lineFeed, type Block } from './blocks.js'

const pageBytes = 32 * 1024
/** What a log is trimmed to. It may grow to twice that. */
const usualWeight = 800_000

/** An unbroken stretch of one job's output, which can grow at either end. */
export class Log {
  blocks: Block[] = []
  from = 0
  to = 0
  size = 0
  isOpen = false
  /** The job had ended when `size` was heard. */
  isFinal = false

  constructor(readonly job: Job) {}

  get weight(): number {
    return this.blocks.reduce((sum, { weight }) => sum + weight, 0)
  }

  get isFull(): boolean {
    return this.weight > 2 * usualWeight
  }

  /** Begins afresh near the end, unless that is no longer wanted once the answer is there. */
  async openAtEnd(signal?: AbortSignal, isWanted = () => true): Promise<void> {
    const page = await this.#read(`tail=${pageBytes}`, signal)
    if (this.isOpen && !isWanted()) return
    this.#restartAt(page.size)
    this.#prepend(page, page.size)
  }

  /** Begins afresh with the line at this offset. */
  async openAt(offset: number, signal?: AbortSignal): Promise<void> {
    const page = await this.#read(`offset=${offset}&bytes=${pageBytes}`, signal)
    this.#restartAt(offset)
    this.#append(page)
  }

  async later(waitMs = 0, signal?: AbortSignal): Promise<void> {
    const { to } = this
    const page = await this.#read(`offset=${to}&bytes=${pageBytes}&wait=${waitMs}`, signal)
    if (this.to === to) this.#append(page)
  }

  async earlier(): Promise<void> {
    const { from } = this
    const page = await this.#read(`tail=${pageBytes}&before=${from}`)
    if (this.from === from) this.#prepend(page, from)
  }

  /** Learns the size. It also has the host keep the output of a job whose record has gone. */
  async touch(signal?: AbortSignal): Promise<void> {
    await this.#read('tail=0', signal)
  }

  trim(end: 'start' | 'end'): void {
    for (let { weight } = this; weight > usualWeight && this.blocks.length > 2;) {
      weight -= (end === 'start' ? this.blocks.shift() : this.blocks.pop())!.weight
    }
    this.from = this.blocks[0]?.from ?? this.from
    this.to = this.blocks.at(-1)?.to ?? this.to
  }

  /** The whole output as it is now, from what is held and from the host. What neither has is a gap. */
  async *whole(signal?: AbortSignal): AsyncGenerator<Block> {
    await this.touch(signal).catch(() => {})
    const { from, to, size } = this
    const held = [...this.blocks]
    yield* this.#fetched(0, from, signal)
    const unfinished = to < size && held.length > 0 && isUnfinished(held.at(-1)!) ? held.splice(-1) : []
    yield* held
    yield* this.#fetched(to, size, signal, unfinished)
  }

  async *#fetched(
    from: number,
    to: number,
    signal?: AbortSignal,
    blocks: Block[] = [],
  ): AsyncGenerator<Block> {
    for (let at = from; at < to;) {
      const page = await this.#read(`offset=${at}&bytes=${to - at}`, signal).catch(() => undefined)
      signal?.throwIfAborted()
      const start = page?.bytes.length ? Math.min(page.offset, to) : to
      const bytes = page?.bytes.subarray(0, to - start) ?? new Uint8Array()
      extend(blocks, at, start, bytes)
      at = start + bytes.length
      yield* blocks.splice(0, blocks.length - 1)
    }
    yield* blocks
  }

  #restartAt(offset: number): void {
    this.blocks = []
    this.from = this.to = offset
    this.isOpen = true
  }

  #append({ offset, nextOffset, bytes }: Page): void {
    if (nextOffset <= this.to) return
    extend(this.blocks, this.to, offset, bytes)
    this.to = nextOffset
  }

  #prepend({ offset, nextOffset, bytes }: Page, before: number): void {
    // A full page is likely to begin in the middle of a line.
    const skipped = offset > 0 && bytes.length === pageBytes ? bytes.subarray(0, -1).indexOf(lineFeed) + 1 : 0
    this.from = offset + skipped
    const missing = nextOffset < before ? [gap(nextOffset, before)] : []
    this.blocks.unshift(...blocksOf(this.from, bytes.subarray(skipped), ''), ...missing)
  }

  async #read(query: string, signal?: AbortSignal): Promise<Page> {
    const page = await ask<LogPage>(`${pathTo(this.job, 'log')}&raw&${query}`, { signal })
    this.size = Math.max(this.size, page.size)
    this.isFinal ||= page.job.finishedAt !== undefined
    const characters = atob(page.text)
    const bytes = new Uint8Array(characters.length)
    for (let at = 0; at < bytes.length; at++) bytes[at] = characters.charCodeAt(at)
    return { ...page, bytes }
  }
}

type Page = LogPage & { bytes: Uint8Array }
