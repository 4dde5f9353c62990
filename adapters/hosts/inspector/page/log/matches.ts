import { occurrences } from '../../../../text/occurrences.js'
import type { LogMatches, Match } from '../../../control/wire.js'
import { ask } from '../ask.js'
import { pathTo } from '../hosts.js'
import type { Log } from './log.js'

const mostMatches = 10_000

/** Where a text is in a job's whole output. The host searches, one step at a time, for as long as the job writes. */
export class Matches {
  all: Match[] = []
  /** How much of the output could be searched. */
  scope: 'all' | 'kept' | 'held' = 'all'
  searchedTo = 0
  /** The search has reached the end of the output at least once, so that no match means none so far. */
  hasCaughtUp = false
  #next = 0
  #isOver = false

  constructor(
    readonly log: Log,
    readonly text: string,
  ) {}

  get isFull(): boolean {
    return this.all.length >= mostMatches
  }

  /** Takes one step, and gives the pause before the next. */
  async advance(signal: AbortSignal): Promise<number> {
    const { log, text, searchedTo } = this
    if (log.isCutOff && (!this.hasCaughtUp || searchedTo < log.size)) this.searchHeld()
    if (!log.isReachable || this.#isOver) return 300
    const query = new URLSearchParams({ from: String(this.#next), text }).toString()
    const waiting = this.hasCaughtUp ? `&seen=${searchedTo}&wait=1000` : ''
    const step = await ask<LogMatches>(`${pathTo(log.job, 'matches')}&${query}${waiting}`, { signal })
    // An unfinished line has been searched again.
    this.all = [...this.all.filter(({ from }) => from < this.#next), ...step.matches].slice(0, mostMatches)
    if (this.#next === 0) this.scope = 'all'
    if (step.hasGaps) this.scope = 'kept'
    this.#next = step.next
    this.searchedTo = step.searchedTo
    const isAtEnd = step.searchedTo >= step.size
    this.#isOver = this.isFull || (isAtEnd && step.isFinal)
    this.hasCaughtUp ||= isAtEnd || this.isFull
    return isAtEnd ? 150 : 0
  }

  /** With the host gone, the pieces that the page holds are all that there is. */
  searchHeld(): void {
    const { pieces, from, to, size } = this.log
    this.all = pieces
      .flatMap(({ from, to, text }, index) =>
        occurrences(this.text, text, pieces[index + 1]?.text).map((at) => ({ from, to, at })),
      )
      .slice(0, mostMatches)
    const hasAll = from === 0 && to >= size && !pieces.some(({ isGap, isHole }) => isGap ?? isHole)
    this.scope = hasAll && this.log.isOpen ? 'all' : 'held'
    this.searchedTo = size
    this.#next = 0
    this.#isOver = false
    this.hasCaughtUp = true
  }
}
