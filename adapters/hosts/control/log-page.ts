// The routes that read a job's output. All of them leave cutting and cleaning to the core, so they agree with the model.
import { setImmediate as nextTurn } from 'node:timers/promises'
import type { OutputLog } from '../../../actors/index.js'
import { logOfHeld, page, piecesBefore, piecesFrom, tail, type Piece } from '../../../actors/internal.js'
import { occurrences } from '../../text/occurrences.js'
import type { Entry } from './entry.js'
import { numberIn, type Reply } from './route.js'
import type { LogLines, LogMatches, LogPage } from './wire.js'

/** Small enough for a socket's buffer, so that a viewer that has stopped reading holds nothing up. */
const pageBytes = 96 * 1024
const longestTailBytes = 16 * 1024 * 1024
/** One answer to a search ends at about whichever limit comes first, so that it never holds up the host for long. */
const searchStep = { bytes: 512 * 1024, matches: 10_000 }
const renewalMs = 1000

export async function logPage(entry: Entry, query: URLSearchParams, patience: AbortSignal): Promise<LogPage> {
  const [offset = 0, last] = ['offset', 'tail'].map((name) => numberIn(query, name))
  const log = await logPast(entry, last === undefined ? offset : undefined, patience)
  const part = textPart(log, offset, last)
  return { ...part, size: log.size, job: entry.view }
}

export async function logLines(
  entry: Entry,
  query: URLSearchParams,
  patience: AbortSignal,
): Promise<LogLines> {
  const [from, before = Infinity, seen] = ['from', 'before', 'seen'].map((name) => numberIn(query, name))
  const log = await logPast(entry, seen, patience)
  const options = { withColours: true }
  const pieces = from === undefined ? piecesBefore(log, before, options) : piecesFrom(log, from, options)
  return { pieces, size: log.size, isFinal: entry.view.finishedAt !== undefined }
}

export async function logMatches(
  entry: Entry,
  query: URLSearchParams,
  patience: AbortSignal,
): Promise<LogMatches> {
  const [start = 0, seen] = ['from', 'seen'].map((name) => numberIn(query, name))
  const log = await logPast(entry, seen, patience)
  const matches: LogMatches['matches'] = []
  let [searchedTo, next, hasGaps] = [start, start, false]
  while (searchedTo < Math.min(log.size, start + searchStep.bytes) && matches.length < searchStep.matches) {
    for (const piece of piecesFrom(log, searchedTo)) {
      const { from, to, text } = piece
      const found = occurrences(query.get('text') ?? '', text, restOfLine(log, piece))
      for (const at of found.slice(0, searchStep.matches)) matches.push({ from, to, at })
      hasGaps ||= piece.isGap === true
      searchedTo = to
      next = piece.isUnfinished ? from : to
    }
  }
  return { matches, searchedTo, next, hasGaps, size: log.size, isFinal: entry.view.finishedAt !== undefined }
}

export function logDownload(entry: Entry): Reply {
  return { status: 200, download: { name: `${entry.view.id}.log`, chunks: textOf(entry) } }
}

/** What `xstate-jobs logs` prints. Each page is read only when the one before it has been taken. */
async function* textOf(entry: Entry): AsyncGenerator<string> {
  const log = logOf(entry)
  // However slow the reader is, the output is held until it has all.
  const renewal = setInterval(() => entry.read(), renewalMs).unref()
  try {
    for (let offset = 0, { size } = log; offset < size; await nextTurn()) {
      const { text, nextOffset } = page(log, offset, pageBytes)
      yield text
      offset = nextOffset
    }
  } finally {
    clearInterval(renewal)
  }
}

function logOf(entry: Entry): OutputLog {
  const held = entry.read()
  return held ? logOfHeld(held) : entry.remains!.log
}

/** Until `patience` aborts, a live job is given time to write past the offset. */
export async function logPast(
  entry: Entry,
  offset: number | undefined,
  patience: AbortSignal,
): Promise<OutputLog> {
  while (offset !== undefined && entry.isLive && !patience.aborted && logOf(entry).size <= offset)
    await entry.read()!.changed(patience)
  return logOf(entry)
}

function restOfLine(log: OutputLog, { text, to }: Piece): string | undefined {
  return text.endsWith('\n') ? undefined : piecesFrom(log, to)[0]?.text
}

function textPart(log: OutputLog, offset: number, lineCount: number | undefined) {
  if (lineCount === 0) return { text: '', offset: log.size, nextOffset: log.size }
  const { text, omitted, nextOffset } = lineCount
    ? { ...tail(log, lineCount, longestTailBytes), nextOffset: log.size }
    : page(log, offset, pageBytes)
  return { text, offset: omitted?.to ?? offset, nextOffset }
}
