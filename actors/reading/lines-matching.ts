import type { Pattern } from '../../machines/contract/output.js'
import type { Owner } from '../../machines/contract/owner.js'
import type { JobRegistry } from '../../machines/contract/registry.js'
import { internalsOf } from '../registry-api.js'
import { settledMatches, unfinishedLineMs } from './match-lines.js'

/** Every settled line of a job that matches. A `watch` for each would scan a flood's output again for every line. */
export async function* linesMatching(
  jobs: JobRegistry,
  id: string,
  caller: Owner,
  pattern: Pattern,
  signal: AbortSignal,
) {
  const { runtime } = internalsOf(jobs)
  const job = runtime.lookUp(id, caller)
  const search = { patterns: { pattern }, from: undefined, unfinishedMs: unfinishedLineMs }
  const doneReading = job.keepOutputReadable()
  try {
    for await (const { line } of settledMatches(runtime, job, search, signal)) yield line
  } finally {
    doneReading()
  }
}
