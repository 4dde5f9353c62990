// The search field: it counts the matches in the whole output, goes from one to the next, and marks those in sight.
import { occurrences } from '../../../../text/occurrences.js'
import { poll } from '../ask.js'
import { find, setText } from '../dom.js'
import { count } from '../format.js'
import type { Log } from './log.js'
import { Matches } from './matches.js'
import { rangesIn } from './place.js'
import { dropSelection, elements, scroller, scrollTo, setFollowing } from './view.js'

const field = find<HTMLInputElement>('#search')
const tally = find('#matches')
const mostHighlights = 3000
const typingMs = 200
const scopes = { all: '', kept: ' in what is kept', held: ' in what the page holds' }

interface Search {
  matches: Matches
  stop(): void
  /** The match that the person is being taken to, and the one that is shown. */
  wanted?: number
  shown?: number
  move?: AbortController
}

let search: Search | undefined
let timer: ReturnType<typeof setTimeout> | undefined

/** `moved` draws the log, which may be at another place than before. */
export function offerSearch(logNow: () => Log | undefined, moved: () => void): void {
  const begin = (): void => {
    endSearch()
    const log = logNow()
    if (!log || field.value === '') return
    const matches = new Matches(log, field.value)
    const round = async (signal: AbortSignal) => {
      // A match that the job writes later is counted, but moves nothing.
      const mayMove = !matches.hasCaughtUp
      const pauseMs = await matches.advance(signal)
      if (mayMove && !signal.aborted && search?.wanted === undefined) step(1)
      showTally()
      return pauseMs
    }
    search = { matches, stop: poll(round) }
    showTally()
  }
  const step = (by: 1 | -1): void => {
    if (!search) return begin()
    const { length } = search.matches.all
    if (length === 0) return
    search.wanted = ((search.wanted ?? (by > 0 ? -1 : 0)) + by + length) % length
    // It fails when a newer move takes its place or the host goes, and the count then stays with the view.
    reveal(search, search.wanted, moved).catch(() => {})
  }
  field.addEventListener('input', () => {
    endSearch()
    timer = setTimeout(begin, typingMs)
  })
  field.addEventListener('keydown', ({ key, shiftKey, isComposing }) => {
    if (key === 'Enter' && !isComposing) step(shiftKey ? -1 : 1)
  })
  find('#previous-match').addEventListener('click', () => step(-1))
  find('#next-match').addEventListener('click', () => step(1))
}

export function endSearch(): void {
  clearTimeout(timer)
  search?.stop()
  search?.move?.abort()
  search = undefined
  showTally()
  CSS.highlights.clear()
}

function showTally(): void {
  setText(tally, search ? tallyOf(search) : '')
}

function tallyOf({ matches, shown }: Search): string {
  const { all, scope, hasCaughtUp, isFull, searchedTo, log } = matches
  if (!hasCaughtUp) return `Searching ${Math.floor((100 * searchedTo) / Math.max(1, searchedTo, log.size))}%`
  if (all.length === 0) return `No match${scopes[scope]}`
  const total = count(all.length) + (isFull ? '+' : '')
  const isAtOne = shown !== undefined && shown < all.length
  return (isAtOne ? `${count(shown + 1)} of ${total}` : `${total} found`) + scopes[scope]
}

async function reveal(of: Search, index: number, moved: () => void): Promise<void> {
  const { log, all } = of.matches
  const match = all[index]!
  of.move?.abort()
  const { signal } = (of.move = new AbortController())
  setFollowing(false)
  if (!log.pieces.some(({ from, to }) => from === match.from && to >= match.to)) {
    if (log.isCutOff) {
      // The host found this match, but can no longer give its lines.
      of.matches.searchHeld()
      return of.matches.all.length > 0 ? reveal(of, (of.wanted = 0), moved) : showTally()
    }
    await log.openAround(match.from, signal)
  }
  of.shown = index
  dropSelection()
  moved()
  const box = currentRange(of)[0]?.getBoundingClientRect()
  const frame = scroller.getBoundingClientRect()
  if (box) scrollTo(scroller.scrollTop + box.top - frame.top - frame.height / 2)
  setFollowing(false)
  showTally()
  highlightMatches()
}

/** Marks the matches in sight. That leaves the document, and so a selection, as it is. */
export function highlightMatches(): void {
  if (!search) return
  const { text } = search.matches
  const { scrollTop, clientHeight } = scroller
  const ranges = [...elements.values()]
    .filter(
      ({ offsetTop, offsetHeight }) =>
        offsetTop < scrollTop + clientHeight && offsetTop + offsetHeight > scrollTop,
    )
    .flatMap((element) => rangesIn(element, indexesIn(element, text).slice(0, mostHighlights), text.length))
  CSS.highlights.set('match', new Highlight(...ranges))
  CSS.highlights.set('current', Object.assign(new Highlight(...currentRange(search)), { priority: 1 }))
}

function currentRange({ matches: { all, text }, shown = -1 }: Search): Range[] {
  const match = all[shown]
  const element = [...elements].find(([{ from }]) => from === match?.from)?.[1]
  if (!match || !element) return []
  // A line that is still being redrawn may have changed since it was searched.
  const indexes = indexesIn(element, text)
  const index = indexes.find((each) => each >= match.at) ?? indexes.at(-1)
  return index === undefined ? [] : rangesIn(element, [index], text.length)
}

function indexesIn(element: HTMLElement, text: string): number[] {
  if (element.matches('.note')) return []
  const rest = element.matches('.open') ? element.nextElementSibling?.textContent : ''
  return occurrences(text, element.textContent, rest)
}
