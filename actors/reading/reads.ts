// The reads that answer at once. Only `read` moves the job's cursor and reports its ending.
import { isTerminal } from '../../machines/contract/job.js'
import type { JobPeek, JobRead, PeekOptions, ReadOptions } from '../../machines/contract/output.js'
import { rules } from '../../machines/validation.js'
import { checked, JobError } from '../job-error.js'
import { defaultMaxBytes, page, tail } from '../output/excerpts.js'
import { logOf, StreamedOutput } from '../output/job-output.js'
import { keptFrom } from '../output/ranges.js'
import type { JobRecord } from '../state/records.js'

export function read(job: JobRecord, options: ReadOptions = {}): JobRead {
  const maxBytes = maxBytesOf(options)
  const output = job.output?.read(maxBytes) ?? { text: '' }
  if (isTerminal(job.status)) job.markReported()
  if (output.text && job.output instanceof StreamedOutput) job.save()
  return { ...output, snapshot: job.snapshot() }
}

export function peek(job: JobRecord, options: PeekOptions = {}): JobPeek {
  const { offset, tailLines } = options
  const maxBytes = maxBytesOf(options)
  if (offset !== undefined && tailLines !== undefined) {
    throw new JobError('invalid-argument', 'offset and tailLines cannot be combined; give one of them')
  }
  const log = logOf(job.output)
  const part =
    tailLines !== undefined
      ? tail(log, checked('tailLines', tailLines, rules.limit), maxBytes)
      : offset !== undefined
        ? page(log, offsetOf(options), maxBytes)
        : log.text(0, maxBytes)
  const cursor = job.output?.stored.cursor ?? 0
  return { nextOffset: log.size, ...part, size: log.size, cursor, snapshot: job.snapshot() }
}

export function peekBytes(job: JobRecord, options: PeekOptions = {}): { bytes: Uint8Array; offset: number } {
  const log = logOf(job.output)
  const { from } = keptFrom(log, offsetOf(options))
  return { bytes: log.bytes(from, from + maxBytesOf(options)), offset: from }
}

export function maxBytesOf({ maxBytes = defaultMaxBytes }: ReadOptions): number {
  return checked('maxBytes', maxBytes, rules.limit)
}

export function offsetOf({ offset = 0 }: Pick<PeekOptions, 'offset'>): number {
  return checked('offset', offset, rules.count)
}
