// What a machine is given when a job has ended.
import { isTerminal, succeeded, type JobSnapshot, type Json } from '../../machines/contract/job.js'
import type { JobDeclaration } from '../../machines/contract/producer.js'
import { defaultMaxBytes } from '../output/excerpts.js'
import { logOf } from '../output/job-output.js'
import type { JobRecord } from '../state/records.js'

/** A finished job and its output. */
export interface JobResult<Data = Json> {
  /** The job's final snapshot, with its `status`, `detail` and `data`. */
  snapshot: JobSnapshot<Data>
  /** What the job printed, up to 1 MiB. */
  output: string
  /** Set if `output` is not all that the job printed. It then has the beginning and the end. */
  truncated?: true
  /** What the work threw, as it was thrown. */
  error?: unknown
}

/** What `onError` gets for a job that ended without success. `cause` is what the work threw, if it did. */
export class JobFailedError<Data = Json> extends Error {
  override readonly name = 'JobFailedError'
  /** The failed job's final snapshot. */
  readonly snapshot: JobSnapshot<Data>
  /** What it printed, up to 1 MiB. */
  readonly output: string
  /** Whether `output` has only the beginning and the end. */
  readonly truncated: boolean
  /** Every job's result, in order. From `fromJob` that is this job's alone. */
  readonly results: JobResult<Data>[]

  constructor(failure: JobResult<Data>, results = [failure]) {
    const { id, label, status, detail } = failure.snapshot
    const how = status === 'completed' ? detail : [status, detail].filter(Boolean).join(', ')
    super(
      `${id ? `job ${id} (${label})` : label} did not succeed: ${how}`,
      'error' in failure ? { cause: failure.error } : {},
    )
    this.snapshot = failure.snapshot
    this.output = failure.output
    this.truncated = failure.truncated ?? false
    this.results = results
  }
}

export const isFailure = ({ snapshot }: JobResult): boolean => !succeeded(snapshot)

export function resultOf(job: JobRecord): JobResult {
  const { text, omitted } = logOf(job.output).text(0, defaultMaxBytes)
  const error = job.result?.error
  return {
    snapshot: job.snapshot(),
    output: text,
    ...(omitted && { truncated: true }),
    ...(error !== undefined && { error }),
  }
}

/** For a job in a persisted snapshot that cannot be found. One that was live is lost, as it may not be safe to repeat. */
export function lostResult(saved: JobSnapshot, finishedAt: number): JobResult {
  if (isTerminal(saved.status)) return { snapshot: saved, output: '', truncated: true }
  const detail = 'lost when its machine was restored from a snapshot; it was not started again'
  return { snapshot: { ...saved, status: 'failed', detail, finishedAt, reported: true }, output: '' }
}

/** For a job that was cancelled while it waited for its turn. It never had an id. */
export function unstartedResult({ kind, label }: JobDeclaration, reason: string, at: number): JobResult {
  const detail = `${reason}; it had not started`
  const snapshot = {
    id: '',
    kind,
    label,
    status: 'killed',
    detail,
    startedAt: at,
    finishedAt: at,
    reported: true,
  } as const
  return { snapshot, output: '' }
}
