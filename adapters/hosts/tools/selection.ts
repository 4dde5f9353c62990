import { bytesOf, clip } from '../../text/wording.js'
import { fitMatches, type Matches } from './matches.js'
import { escapeBytes } from './raw.js'
import type { SeenScreen } from './screen.js'
import { extentOf, showTail, startOfLastLines, type Source } from './shown.js'

/** Which part of the output. With none of these, it is what is new. */
export interface Selection {
  tail?: number | undefined
  offset?: number | undefined
  raw?: boolean | undefined
  screen?: SeenScreen | undefined
  matches?: Matches | undefined
}

interface Selected {
  text: string
  nextOffset: number | undefined
  /** What to say if there is no text. */
  empty: string
  /** The search goes on at `nextOffset`, rather than the output. */
  filtered?: boolean
  notUtf8?: boolean
}

/** As much of the selection as fits, which counts as shown from then on. */
export function select(
  source: Source,
  { tail, offset, raw, screen, matches }: Selection,
  maxBytes: number,
): Selected {
  const { jobs, owner, id, shown } = source
  if (screen) return fitScreen(source, screen, maxBytes)
  if (matches) return fitMatches(source, matches, maxBytes)
  if (raw) return rawPage(source, tail ? startOfTail(source, tail) : (offset ?? 0), maxBytes)
  if (offset !== undefined) {
    const page = jobs.peek(id, owner, { offset, maxBytes })
    shown.add(offset, page.nextOffset)
    return { ...page, ...pageEnd(page.nextOffset, page.size) }
  }
  if (tail) {
    const end = jobs.peek(id, owner, { tailLines: tail, maxBytes })
    showTail(source, end.text)
    return { ...end, nextOffset: end.omitted?.from, empty: '(no output)' }
  }
  const { cursor, size } = extentOf(source)
  const news = jobs.read(id, owner, { maxBytes })
  shown.add(cursor, news.omitted?.from ?? size)
  shown.add(news.omitted?.to ?? size, size)
  return { ...news, nextOffset: news.omitted?.from, empty: '(no new output)' }
}

function pageEnd(next: number, size: number): Pick<Selected, 'nextOffset' | 'empty'> {
  return { nextOffset: next < size ? next : undefined, empty: `(no output here; it ends at offset ${size})` }
}

function startOfTail(source: Source, lineCount: number): number {
  const endsInLineFeed = startOfLastLines(source, 0) === extentOf(source).size
  return startOfLastLines(source, endsInLineFeed ? lineCount : lineCount - 1)
}

function rawPage(source: Source, from: number, maxBytes: number): Selected {
  const { bytes, offset } = source.jobs.peekBytes(source.id, source.owner, { offset: from, maxBytes })
  const gap = offset > from ? clip(`[… bytes ${from} to ${offset} left out …]\n`, maxBytes) : ''
  const { text, count } = escapeBytes(bytes, maxBytes - bytesOf(gap))
  source.shown.add(offset, offset + count)
  return { text: gap + text, ...pageEnd(offset + count, extentOf(source).size) }
}

/** The top rows give way first. */
function fitScreen(source: Source, { rows, cursor, size }: SeenScreen, maxBytes: number): Selected {
  const used = rows.slice(0, rows.findLastIndex(Boolean) + 1)
  const place = `(the cursor is at row ${cursor.row + 1}, column ${cursor.column + 1})`
  const from = (top: number) =>
    [...(top > 0 ? [`[… ${top} rows left out …]`] : []), ...used.slice(top), place].join('\n')
  let top = 0
  while (top < used.length && bytesOf(from(top)) > maxBytes) top++
  source.shown.add(Math.min(startOfLastLines(source, Math.max(0, used.length - top - 1)), size - 1), size)
  return {
    text: used.length > 0 ? clip(from(top), maxBytes) : '',
    nextOffset: undefined,
    empty: '(the screen is blank)',
  }
}
