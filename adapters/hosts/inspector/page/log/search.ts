// Search in the whole output, also in what the page does not hold.
import { find, setText } from '../dom.js'
import { count, literal } from '../format.js'
import { lineFeed, linesIn } from './blocks.js'
import type { Log } from './log.js'
import { plainText } from './text.js'
import { elements, scroller, scrollTo, setFollowing } from './view.js'

const field = find<HTMLInputElement>('#search')
const tally = find('#matches')
const mostMatches = 10_000
const mostHighlights = 3000
const typingMs = 200

interface Search {
  log: Log
  pattern: RegExp
  over: AbortController
  /** The offsets of the lines that match. */
  lines: number[]
  index: number
  /** The size of the output when it was searched. Undefined until that is done. */
  size?: number
  hasGaps?: boolean
}

let search: Search | undefined
let timer: ReturnType<typeof setTimeout> | undefined

/** `moved` draws the log, which may be at another place than before. */
export function offerSearch(logNow: () => Log | undefined, moved: () => void): void {
  const begin = async (index = 0): Promise<void> => {
    endSearch()
    const log = logNow()
    if (!log || field.value === '') return
    const pattern = new RegExp(literal(field.value), 'gi')
    const mine: Search = (search = { log, pattern, over: new AbortController(), lines: [], index })
    setText(tally, 'Searching')
    await scan(mine)
    await reveal(mine, moved)
  }
  const step = async (by: number): Promise<void> => {
    if (!search) return begin()
    if (search.size === undefined) return
    const index = search.index + by
    // The output may have grown past the last match.
    if (index >= search.lines.length && search.log.size > search.size) return begin(index)
    search.index = index
    await reveal(search, moved)
  }
  // A search fails when a newer one takes its place.
  const attempt = (work: Promise<void>) => void work.catch(() => {})
  field.addEventListener('input', () => {
    endSearch()
    timer = setTimeout(() => attempt(begin()), typingMs)
  })
  field.addEventListener(
    'keydown',
    ({ key, shiftKey }) => key === 'Enter' && attempt(step(shiftKey ? -1 : 1)),
  )
  find('#previous-match').addEventListener('click', () => attempt(step(-1)))
  find('#next-match').addEventListener('click', () => attempt(step(1)))
}

export function endSearch(): void {
  clearTimeout(timer)
  search?.over.abort()
  search = undefined
  setText(tally, '')
  CSS.highlights.clear()
}

async function scan(of: Search): Promise<void> {
  const { log, pattern, lines, over } = of
  let size = 0
  for await (const block of log.whole(over.signal)) {
    size = block.to
    if (!over.signal.aborted) setText(tally, `Searching ${Math.floor((100 * size) / log.size)}%`)
    of.hasGaps ||= !block.bytes
    const text = plainText(block)
    if (text.search(pattern) === -1) continue
    let start = 0
    for (const line of text.split('\n')) {
      if (line.search(pattern) !== -1) lines.push(block.from + start)
      start = block.bytes!.indexOf(lineFeed, start) + 1
    }
    if (lines.length >= mostMatches) break
  }
  over.signal.throwIfAborted()
  of.size = lines.length >= mostMatches ? Infinity : size
}

async function reveal(of: Search, moved: () => void): Promise<void> {
  const { log, lines, over } = of
  const where = of.hasGaps ? ' in what is kept' : ''
  if (lines.length === 0) return setText(tally, `No match${where}`)
  of.index = (of.index + lines.length) % lines.length
  const offset = lines[of.index]!
  setFollowing(false)
  if (offset < log.from || offset >= log.to) {
    await log.openAt(offset, over.signal)
    await log.earlier()
  }
  moved()
  const box = currentRanges(of)[0]?.getBoundingClientRect()
  const frame = scroller.getBoundingClientRect()
  if (box) scrollTo(scroller.scrollTop + box.top - frame.top - frame.height / 2)
  setFollowing(false)
  setText(tally, `${count(of.index + 1)} of ${count(lines.length)}${of.size === Infinity ? '+' : where}`)
  highlightMatches()
}

/** Marks the matches in sight. That leaves the document, and so a selection, as it is. */
export function highlightMatches(): void {
  if (!search) return
  const { pattern } = search
  const { scrollTop, clientHeight } = scroller
  const inSight = [...elements].filter(
    ([{ bytes }, { offsetTop, offsetHeight }]) =>
      bytes && offsetTop < scrollTop + clientHeight && offsetTop + offsetHeight > scrollTop,
  )
  CSS.highlights.set('match', new Highlight(...inSight.flatMap(([, element]) => rangesIn(element, pattern))))
  CSS.highlights.set('current', Object.assign(new Highlight(...currentRanges(search)), { priority: 1 }))
}

function currentRanges({ lines, index, pattern }: Search): Range[] {
  const offset = lines[index] ?? -1
  const [block, element] = [...elements].find(([{ from, to }]) => from <= offset && offset < to) ?? []
  if (!block?.bytes || !element) return []
  const texts = element.textContent.split('\n', linesIn(block.bytes.subarray(0, offset - block.from)) + 1)
  const end = texts.join('\n').length
  return rangesIn(element, pattern, end - texts.at(-1)!.length, end)
}

function rangesIn(element: HTMLElement, pattern: RegExp, from = 0, to?: number): Range[] {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT)
  let [node, start] = [walker.nextNode() as Text, 0]
  const placeOf = (index: number): [Text, number] => {
    while (index > start + node.length) [start, node] = [start + node.length, walker.nextNode() as Text]
    return [node, index - start]
  }
  const matches = [...element.textContent.slice(from, to).matchAll(pattern)].slice(0, mostHighlights)
  return matches.map(({ index, 0: text }) => {
    const range = new Range()
    range.setStart(...placeOf(from + index))
    range.setEnd(...placeOf(from + index + text.length))
    return range
  })
}
