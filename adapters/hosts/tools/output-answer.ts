import type { JobSnapshot } from '../../../actors/index.js'
import { bytesOf } from '../../text/wording.js'
import { firstError, hasFailed } from './first-error.js'
import { leastLimitWithErrorBytes, mostErrorBytes, quotedError } from './last-words.js'
import { select, type Selection } from './selection.js'
import { extentOf, type Source } from './shown.js'
import type { Answer } from './tool.js'
import { firstThatFits, lines, notUtf8Note, statusLine } from './wording.js'

/** What `job_output` resolves to. */
export interface OutputAnswer extends Answer {
  /** The job, as it was when the call answered. */
  job: JobSnapshot
  /** The output that the answer shows, without the status line. */
  output: string
  /** Where the output that did not fit begins. */
  nextOffset?: number
}

/** Lines that go before and after the output, where there is room. */
export interface Notes {
  before?: string[]
  after?: string[]
}

/** With less room than this for output, the notes give way to it and the hint is shortened. */
const leastRoomBytes = 64

/** With less than this, the hint goes too. */
const leastRoomWithHintBytes = 8

/** The beginning and end of a failed job's long output say little, so they leave room for a search to follow. */
const failedExcerptBytes = 2500

/** Output, then how to reach what was left out, then the status line. It acknowledges an ending that it shows. */
export function answerWithOutput(
  source: Source,
  selection: Selection,
  { before = [], after = [] }: Notes = {},
): OutputAnswer {
  const { jobs, owner, id, limitBytes } = source
  jobs.acknowledge(id, owner)
  const job = jobs.get(id, owner)
  const status = statusLine(job, limitBytes)
  const hinted = (more: number | undefined, how: string): string =>
    more === undefined ? '' : `(more: ${how}offset ${more})`
  const isNews = Object.values(selection).every((value) => value === undefined || value === false)
  const canSearch = !selection.matches && !selection.raw && limitBytes >= leastLimitWithErrorBytes
  const orSearch = canSearch ? 'filter and context to search, or with ' : ''
  let errorQuote = ''
  const full = (body: string, more: number | undefined, filtered?: boolean, notUtf8?: boolean): string =>
    lines(
      ...before,
      body,
      notUtf8 ? notUtf8Note : '',
      errorQuote,
      ...after,
      hinted(
        more,
        `job_output ${id} with ${filtered ? 'the same filter and ' : selection.raw ? 'raw and ' : orSearch}`,
      ),
      status,
    )
  const brief = (body: string, more: number | undefined): string =>
    lines(body, hinted(more, ''), `${id} ${status}`)

  const roomIn = (frame: string): number => limitBytes - bytesOf(frame) - 1
  const farthest = Number.MAX_SAFE_INTEGER
  let room = roomIn(full('', farthest, selection.matches !== undefined))
  // Whether the note is needed shows only once the output has been used up.
  if (room >= 4 * leastRoomBytes) room -= bytesOf(notUtf8Note) + 1
  if (room < leastRoomBytes) room = roomIn(brief('', farthest))
  const isTiny = room < leastRoomWithHintBytes
  if (isTiny) room = roomIn(brief('', undefined))
  if (room < 1) return { job, output: '', text: firstThatFits(job, limitBytes) }

  const failure = isNews && canSearch && hasFailed(source) ? planFailure(source, room) : undefined
  const {
    text: output,
    nextOffset,
    empty,
    filtered,
    notUtf8,
  } = select(source, selection, failure?.room ?? room)
  errorQuote = failure?.quoteIfUnseen() ?? ''
  const body = output || (nextOffset === undefined ? empty : '…')
  // These have no id, which a tiny answer must keep.
  const fuller = isTiny ? [] : [full(body, nextOffset, filtered, notUtf8), full(body, nextOffset, filtered)]
  const text = firstThatFits(job, limitBytes, ...fuller, brief(body, nextOffset), brief(body, undefined))
  return { job, output, text, ...(nextOffset !== undefined && { nextOffset }) }
}

/** Shares the room between a failed job's new output and its first error, in case that is in a part that is cut. */
function planFailure(source: Source, room: number) {
  const { jobs, owner, id, shown } = source
  const { cursor, size } = extentOf(source)
  const isCut = jobs.peek(id, owner, { offset: cursor, maxBytes: room }).nextOffset < size
  const found = firstError(source, Math.min(mostErrorBytes, Math.floor(room / 3)))
  const isUnseen = () => found !== undefined && shown.endFrom(found.offset) < found.to
  const quote = found && isUnseen() && (isCut || found.offset < cursor) ? quotedError(id, found) : ''
  const rest = quote ? room - bytesOf(quote) - 1 : room
  if (rest < leastRoomBytes) return undefined
  return {
    room: isCut ? Math.min(rest, failedExcerptBytes) : rest,
    /** For after the output has been selected, which may have shown the error. */
    quoteIfUnseen(): string {
      if (!quote || !isUnseen()) return ''
      shown.add(found!.offset, found!.to)
      return quote
    },
  }
}
