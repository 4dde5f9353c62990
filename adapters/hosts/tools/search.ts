// Searches of a job's output that begin at its end, where the news is.
import type { JobSearch, JobWatch, MatchedLine } from '../../../actors/index.js'
import { withEither } from '../../flow/with-either.js'
import { extentOf, startOfLastLines, type Source } from './shown.js'

interface Search {
  pattern: string
  signal: AbortSignal
}

/** `old` is a match that was there before the wait: the answer, or else one that the model has seen. */
export type LineWatch = JobWatch & { old?: MatchedLine }

/** Even the shortest wait looks at what is there already. */
const leastSearchMs = 2000

/** Searches ever longer ends of the output, so that a flood of matches is not read from its start. */
export async function lastMatches(
  source: Source,
  { pattern, signal }: Search,
  count: number,
  from = 0,
): Promise<JobSearch> {
  const { jobs, id, owner } = source
  const { size } = extentOf(source)
  for (let span = 16 * 1024; ; span *= 8) {
    const offset = Math.max(from, size - span)
    const found = await jobs.filter(id, pattern, owner, { offset, signal, maxBytes: Number.MAX_SAFE_INTEGER })
    const lines = found.lines.slice(-count)
    // A match at the very start may be the cut-off end of a line.
    if (offset === from || (lines.length === count && lines[0]!.offset > offset)) return { ...found, lines }
  }
}

/**
 * Waits for a matching line that is news. Only the latest match can be: an older one tells of a state that has
 * passed. With `offset`, whatever lies from there on is news.
 */
export async function watchForLine(
  source: Source,
  search: Search,
  timeoutMs: number,
  offset: number | undefined,
): Promise<LineWatch> {
  const { jobs, id, owner } = source
  const startedAt = jobs.now()
  const { size } = extentOf(source)
  let from = Math.max(offset ?? 0, startOfLastLines(source, 0))
  const latest = await latestMatch(source, search, timeoutMs, offset ?? 0)
  if (latest) {
    const seenTo = offset === undefined ? await seenPartOf(source, search, latest) : undefined
    if (seenTo === undefined) {
      const snapshot = jobs.get(id, owner)
      return { result: 'matched', line: latest, snapshot, ...(latest.nextOffset <= size && { old: latest }) }
    }
    from = seenTo
  }

  const leftMs = Math.max(1, timeoutMs - (jobs.now() - startedAt))
  const watch = await jobs.watch(id, leftMs, owner, { ...search, offset: from })
  if (watch.result !== 'matched') return { ...watch, ...(latest && { old: latest }) }
  const line = (await latestMatch(source, search, leftMs, watch.line.offset)) ?? watch.line
  return { ...watch, line, ...(line.nextOffset <= size && { old: line }) }
}

async function latestMatch(source: Source, search: Search, limitMs: number, from: number) {
  const limit = AbortSignal.timeout(Math.min(Math.max(Math.ceil(limitMs), leastSearchMs), 2 ** 31 - 1))
  try {
    const find = (signal: AbortSignal) => lastMatches(source, { ...search, signal }, 1, from)
    return (await withEither(search.signal, limit, find)).lines[0]
  } catch (error) {
    if (limit.aborted) return undefined
    throw error
  }
}

/** Where the model's sight of a line ended, if what it saw matched already. A line can grow after it is seen. */
async function seenPartOf(
  { jobs, id, owner, shown }: Source,
  { pattern, signal }: Search,
  line: MatchedLine,
) {
  const to = shown.endFrom(line.offset)
  if (to === line.offset) return undefined
  if (to >= line.nextOffset) return line.nextOffset
  const { lines } = await jobs.filter(id, pattern, owner, { offset: line.offset, to, signal })
  return lines.length > 0 ? to : undefined
}
