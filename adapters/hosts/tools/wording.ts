// Fitting what a model is told into a number of UTF-8 bytes.
import type { JobOutcome, JobSnapshot } from '../../../actors/index.js'
import { wasDenied } from '../../sandbox/wording.js'
import { bytesOf, oneLine } from '../../text/wording.js'

type Standing = Pick<JobSnapshot | JobOutcome, 'status' | 'detail'>

const wayOut = 'To ask the user to let a command out, give bash outside_sandbox'

/** The detail gets at most half of the limit, so that it cannot crowd out the output. */
export function statusLine({ status, detail }: Standing, limitBytes: number): string {
  const told = wasDenied(detail) ? `${detail}. ${wayOut}` : detail
  const shown = told && oneLine(told, Math.min(wasDenied(detail) ? 1000 : 600, Math.floor(limitBytes / 2)))
  return shown ? `[status: ${status}, ${shown}]` : `[status: ${status}]`
}

/** As in `bash-1 (web)`. */
export function idAndName({ id, name }: { id: string; name?: string | undefined }): string {
  return name === undefined ? id : `${id} (${name})`
}

export function jobLine(job: JobSnapshot, labelBytes = 160): string {
  const { kind, status, label } = job
  return `${idAndName(job)} [${kind}] ${status} — ${oneLine(label, labelBytes)}`
}

/** In the largest unit that leaves two figures. */
export function duration(ms: number): string {
  const seconds = Math.max(0, ms) / 1000
  if (seconds < 10) return `${seconds.toFixed(1)} s`
  if (seconds < 120) return `${Math.round(seconds)} s`
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`
}

/** Joins the parts that are not empty, each starting on a line of its own. */
export function lines(...parts: (string | undefined)[]): string {
  return parts.reduce<string>((text, part) => {
    if (!part) return text
    return text === '' || text.endsWith('\n') ? text + part : `${text}\n${part}`
  }, '')
}

/** The first wording that fits. When none does, the id and the status are given all the same. */
export function firstThatFits(
  job: Standing & { id?: string },
  limitBytes: number,
  ...wordings: string[]
): string {
  const id = job.id ? `${job.id} ` : ''
  const all = [...wordings, id + statusLine(job, limitBytes), `${id}[status: ${job.status}]`]
  return all.find((text) => bytesOf(text) <= limitBytes) ?? id + job.status
}

export const notUtf8Note = '(this output is not UTF-8; raw: true gives its bytes)'
