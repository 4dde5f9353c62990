import type { JobSnapshot } from '../../../actors/index.js'
import { bytesOf } from '../../text/wording.js'
import { select, type Selection } from './selection.js'
import type { Source } from './shown.js'
import type { Answer } from './tool.js'
import { firstThatFits, lines, notUtf8Note, statusLine } from './wording.js'

export interface OutputAnswer extends Answer {
  job: JobSnapshot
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
  const full = (body: string, more: number | undefined, filtered?: boolean, notUtf8?: boolean): string =>
    lines(
      ...before,
      body,
      notUtf8 ? notUtf8Note : '',
      ...after,
      hinted(
        more,
        `job_output ${id} with ${filtered ? 'the same filter and ' : selection.raw ? 'raw and ' : ''}`,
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

  const { text: output, nextOffset, empty, filtered, notUtf8 } = select(source, selection, room)
  const body = output || (nextOffset === undefined ? empty : '…')
  // These have no id, which a tiny answer must keep.
  const fuller = isTiny ? [] : [full(body, nextOffset, filtered, notUtf8), full(body, nextOffset, filtered)]
  const text = firstThatFits(job, limitBytes, ...fuller, brief(body, nextOffset), brief(body, undefined))
  return { job, output, text, ...(nextOffset !== undefined && { nextOffset }) }
}
