import type { LogLines, Piece } from '../../../control/wire.js'
import { ask } from '../ask.js'
import { pathTo, type Job } from '../hosts.js'

/** A piece from the host, or a hole: bytes that were not fetched before the host went. */
export type Part = Piece & { isHole?: true }

/** What a log is trimmed to. It may grow to twice that. */
const usualWeight = 800_000
const weights = new WeakMap<Part, number>()

/** An unbroken stretch of one job's output, which can grow at either end. The host cuts and cleans its pieces. */
export class Log {
  pieces: Part[] = []
  size = 0
  isOpen = false
  /** The job had ended when `size` was heard. */
  isFinal = false
  #ending: Piece[] = []

  constructor(readonly job: Job) {}

  get from(): number {
    return this.pieces[0]?.from ?? 0
  }

  get to(): number {
    return this.pieces.at(-1)?.to ?? 0
  }

  get hasEnding(): boolean {
    return this.isFinal && this.to >= this.size && !this.pieces.at(-1)?.isUnfinished
  }

  get isReachable(): boolean {
    return this.job.host.presence === 'live' && !this.job.isDropped
  }

  /** Unlike a host that is only silent, one that has gone is not worth waiting for. */
  get isCutOff(): boolean {
    return this.job.host.presence === 'gone' || this.job.isDropped === true
  }

  get weight(): number {
    return this.pieces.reduce((sum, piece) => sum + weightOf(piece), 0)
  }

  get isFull(): boolean {
    return this.weight > 2 * usualWeight
  }

  /** Begins afresh near the end, unless that is no longer wanted once the answer is there. */
  async openAtEnd(signal?: AbortSignal, isWanted = () => true): Promise<void> {
    const pieces = await this.#read('', signal)
    if (!this.isOpen || isWanted()) this.#open(pieces)
  }

  /** Begins afresh with the pieces on both sides of an offset. */
  async openAround(offset: number, signal?: AbortSignal): Promise<void> {
    const sides = await Promise.all(['before', 'from'].map((side) => this.#read(`${side}=${offset}`, signal)))
    this.#open(sides.flat())
  }

  async later(waitMs = 0, signal?: AbortSignal): Promise<void> {
    const last = this.pieces.at(-1)
    const from = last?.isUnfinished ? last.from : this.to
    const pieces = await this.#read(`from=${from}&seen=${this.to}&wait=${waitMs}`, signal)
    const isSameLine = pieces[0]?.isUnfinished && pieces[0].to === last?.to
    if (this.pieces.at(-1) !== last || isSameLine) return
    this.pieces = [...this.pieces.filter(({ to }) => to <= from), ...pieces]
  }

  async earlier(): Promise<void> {
    const { from } = this
    const pieces = await this.#read(`before=${from}`)
    if (this.from === from) this.pieces.unshift(...pieces)
  }

  /** Learns the size. It also has the host keep the output of a job whose record has gone. */
  async touch(signal?: AbortSignal): Promise<void> {
    await this.#read('before=0', signal)
  }

  trim(end: 'start' | 'end'): void {
    for (let { weight } = this; weight > usualWeight && this.pieces.length > 2;) {
      weight -= weightOf((end === 'start' ? this.pieces.shift() : this.pieces.pop())!)
    }
  }

  /** Puts the last piece aside, wherever the person is reading, for when the host has gone. */
  async saveEnding(): Promise<void> {
    this.#ending = await this.#read('')
    if (!this.isOpen) this.#open([...this.#ending])
  }

  /** Adds the ending that was put aside, after a hole if the stretch does not reach it. */
  joinEnding(): void {
    const [first, last] = [this.#ending[0], this.#ending.at(-1)]
    if (!first || this.to >= last!.to) return
    this.pieces = this.pieces.filter(({ to }) => to <= first.from)
    if (this.pieces.length > 0 && this.to < first.from)
      this.pieces.push({ from: this.to, to: first.from, text: '', isHole: true })
    this.pieces.push(...this.#ending)
  }

  /** For a stored job that has a host again, from which the hole can be read. */
  cutAtHole(): void {
    const hole = this.pieces.findIndex(({ isHole }) => isHole)
    if (hole !== -1) this.pieces.length = hole
  }

  #open(pieces: Piece[]): void {
    this.pieces = pieces
    this.isOpen = true
  }

  async #read(query: string, signal?: AbortSignal): Promise<Piece[]> {
    const { pieces, size, isFinal } = await ask<LogLines>(`${pathTo(this.job, 'lines')}&${query}`, { signal })
    signal?.throwIfAborted()
    this.size = Math.max(this.size, size)
    this.isFinal ||= isFinal
    return pieces
  }
}

/** What a piece costs to show, in characters. A line or a colour counts as much as a few dozen. */
function weightOf(piece: Part): number {
  const { text, colours = [] } = piece
  if (!weights.has(piece))
    weights.set(piece, 200 + text.length + 40 * (text.split('\n').length + colours.length))
  return weights.get(piece)!
}
