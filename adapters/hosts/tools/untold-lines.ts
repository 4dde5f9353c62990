import type { JobSnapshot, MatchedLine } from '../../../actors/index.js'
import { bytesOf, clip, oneLine } from '../../text/wording.js'
import { quoted } from './last-words.js'
import type { Shown } from './shown.js'
import { idAndName, lines } from './wording.js'

/** Words for the model that count as told, unless they are given back. */
export interface Telling {
  text: string
  giveBack(this: void): void
}

/** One matching line, or a run of them of which only the count is kept. */
interface Entry {
  offset: number
  nextOffset: number
  count: number
  text?: string
  /** It counts as shown only because of a notice that never arrived. */
  isOwedAgain?: boolean
}

const notice = { mostLines: 10, mostBytes: 2000, lineBytes: 300 }
/** More than a notice quotes, since the model may read some of them first. */
const mostKept = 1000

/** The lines of one job that match its `notify_on`, and that the model has yet to hear of. */
export class UntoldLines {
  #entries: Entry[] = []

  constructor(
    readonly pattern: string,
    readonly shown: Shown,
  ) {}

  get isEmpty(): boolean {
    if (this.#entries.some(this.#isUntold)) return false
    this.#entries = []
    return true
  }

  add({ offset, nextOffset, text }: MatchedLine): void {
    const entry = { offset, nextOffset, count: 1 }
    if (!this.#isUntold(entry)) return
    const rest = this.#entries[mostKept] && this.#entries.at(-1)
    if (rest) Object.assign(rest, { nextOffset, count: rest.count + 1 })
    else if (this.#entries.length === mostKept) this.#entries.push(entry)
    else this.#entries.push({ ...entry, text: clip(text, notice.lineBytes) })
  }

  /** Quotes the first lines, as many as fit, and counts the rest. */
  take(job: JobSnapshot, limitBytes: number): Telling | undefined {
    const taken = this.#entries.splice(0).filter(this.#isUntold)
    if (taken.length === 0) return undefined
    const fits = (text: string) => bytesOf(text) <= Math.min(limitBytes, notice.mostBytes)
    const firstCounted = taken.findIndex(({ text }) => text === undefined)
    let count = Math.min(notice.mostLines, firstCounted === -1 ? taken.length : firstCounted)
    while (count > 0 && !fits(this.#wording(job, taken, count))) count--
    for (const { offset, nextOffset } of taken.slice(0, count)) this.shown.add(offset, nextOffset)
    const text = this.#wording(job, taken, count)
    const owedAgain = (entry: Entry, index: number) => ({ ...entry, isOwedAgain: index < count })
    return {
      text: fits(text) ? text : `${job.id} matched notify_on`,
      giveBack: () => void this.#entries.unshift(...taken.map(owedAgain)),
    }
  }

  readonly #isUntold = ({ offset, nextOffset, isOwedAgain }: Entry): boolean =>
    isOwedAgain === true || this.shown.endFrom(offset) < nextOffset

  #wording(job: JobSnapshot, entries: Entry[], quotedCount: number): string {
    const { id, kind, label, finishedAt } = job
    const state = finishedAt === undefined ? 'is still running, and has' : 'had, before it ended,'
    const quotes = entries.slice(0, quotedCount).map(({ text }) => text)
    const rest = entries.slice(quotedCount)
    const restCount = rest.reduce((sum, { count }) => sum + count, 0)
    const how = `job_output ${id} with filter ${JSON.stringify(this.pattern)}`
    return lines(
      `background job ${idAndName(job)} (${kind}: ${oneLine(label, 80)}) ${state} printed lines that match notify_on.`,
      quoted('It', quotes.join('\n'), 'printed'),
      rest[0] && `(${restCount} not shown; ${how} and offset ${rest[0].offset} gives them)`,
    )
  }
}
