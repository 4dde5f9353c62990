// Searches of a job's output that begin at its end, where the news is.
import type { JobSearch } from '../../../actors/index.js'
import { extentOf, type Source } from './shown.js'

export interface Search {
  pattern: string
  signal: AbortSignal
  /** Where the search ends. Default: at the end of the output. */
  to?: number
  settled?: boolean
}

/** Searches ever longer ends of the output, so that a flood of matches is not read from its start. */
export async function lastMatches(
  source: Source,
  { pattern, ...options }: Search,
  count: number,
  from = 0,
): Promise<JobSearch> {
  const { jobs, id, owner } = source
  const size = options.to ?? extentOf(source).size
  for (let span = 16 * 1024; ; span *= 8) {
    const offset = Math.max(from, size - span)
    const found = await jobs.filter(id, pattern, owner, {
      ...options,
      offset,
      maxBytes: Number.MAX_SAFE_INTEGER,
    })
    const lines = found.lines.slice(-count)
    // A match at the very start may be the cut-off end of a line.
    if (offset === from || (lines.length === count && lines[0]!.offset > offset)) return { ...found, lines }
  }
}
