import type {
  JobRegistry,
  JobSearch,
  JobSnapshot,
  MatchedLine,
  OutputText,
  Owner,
} from '../../../actors/index.js'
import { bytesOf, clip } from '../../text.js'
import { firstThatFits, lines, statusLine } from './wording.js'
import type { Answer } from './tool.js'

export interface OutputAnswer extends Answer {
  job: JobSnapshot
  output: string
  /** Where the output that did not fit begins. */
  nextOffset?: number
}

export interface Source {
  jobs: JobRegistry
  owner: Owner | undefined
  id: string
  limitBytes: number
}

/** Which part of the output. With none of these, it is what is new. */
export interface Selection {
  tail?: number | undefined
  offset?: number | undefined
  matches?: Pick<JobSearch, 'lines' | 'nextOffset' | 'droppedBytes'> | undefined
}

/** With less room than this for output, the notes give way to it and the hint is shortened. */
const leastRoomBytes = 64

/** With less than this, the hint goes too. */
const leastRoomWithHintBytes = 8

/** Output, then how to reach what was left out, then the status line. It acknowledges an ending that it shows. */
export function answerWithOutput(source: Source, selection: Selection, ...notes: string[]): OutputAnswer {
  const { jobs, owner, id, limitBytes } = source
  jobs.acknowledge(id, owner)
  const job = jobs.get(id, owner)
  const status = statusLine(job, limitBytes)
  const hinted = (more: number | undefined, how: string): string =>
    more === undefined ? '' : `(more: ${how}offset ${more})`
  const full = (body: string, more: number | undefined, filtered: boolean | undefined): string =>
    lines(
      ...notes,
      body,
      hinted(more, `job_output ${id} with ${filtered ? 'the same filter and ' : ''}`),
      status,
    )
  const brief = (body: string, more: number | undefined): string =>
    lines(body, hinted(more, ''), `${id} ${status}`)

  const roomIn = (frame: string): number => limitBytes - bytesOf(frame) - 1
  const farthest = Number.MAX_SAFE_INTEGER
  let room = roomIn(full('', farthest, selection.matches !== undefined))
  if (room < leastRoomBytes) room = roomIn(brief('', farthest))
  const isTiny = room < leastRoomWithHintBytes
  if (isTiny) room = roomIn(brief('', undefined))
  if (room < 1) return { job, output: '', text: firstThatFits(job, limitBytes) }

  const { text: output, nextOffset, empty, filtered } = select(source, selection, room)
  const body = output || (nextOffset === undefined ? empty : '…')
  const wordings = [full(body, nextOffset, filtered), brief(body, nextOffset), brief(body, undefined)]
  // The full wording has no id, which a tiny answer must keep.
  const text = firstThatFits(job, limitBytes, ...wordings.slice(isTiny ? 1 : 0))
  return { job, output, text, ...(nextOffset !== undefined && { nextOffset }) }
}

interface Selected {
  text: string
  nextOffset: number | undefined
  empty: string
  /** The search goes on at `nextOffset`, rather than the output. */
  filtered?: boolean
}

function select(
  { jobs, owner, id }: Source,
  { tail, offset, matches }: Selection,
  maxBytes: number,
): Selected {
  if (matches) return fitMatches(matches, maxBytes)
  if (offset !== undefined) {
    const page = jobs.peek(id, owner, { offset, maxBytes })
    const nextOffset = page.nextOffset < page.size ? page.nextOffset : undefined
    return { text: page.text, nextOffset, empty: `(no output here; it ends at offset ${page.size})` }
  }
  const { text, omitted }: OutputText = tail
    ? jobs.peek(id, owner, { tailLines: tail, maxBytes })
    : jobs.read(id, owner, { maxBytes })
  return { text, nextOffset: omitted?.from, empty: tail ? '(no output)' : '(no new output)' }
}

function fitMatches(matches: NonNullable<Selection['matches']>, maxBytes: number): Selected {
  let text = matches.droppedBytes > 0 ? `(${matches.droppedBytes} dropped bytes were not searched)\n` : ''
  const empty = '(no matching lines)'
  if (matches.lines.length === 0) return { text: text && text + empty, nextOffset: undefined, empty }
  for (const line of matches.lines) {
    const room = maxBytes - bytesOf(text) - 1
    const shown = bytesOf(line.text) < maxBytes ? line.text : startOf(line, maxBytes / 8)
    if (bytesOf(shown) > room) {
      // The filter would only stop at a first line again, so the hint leads to a plain page.
      const filtered = line !== matches.lines[0]
      return {
        text: filtered ? text : text + clip(line.text, room),
        nextOffset: line.offset,
        empty,
        filtered,
      }
    }
    text += `${shown}\n`
  }
  return { text, nextOffset: matches.nextOffset, empty, filtered: true }
}

/** For a line that no answer could hold, and that would otherwise hide the matches after it. */
function startOf({ text, offset }: MatchedLine, maxBytes: number): string {
  return `${clip(text, Math.floor(maxBytes))} [long line, from offset ${offset}]`
}
