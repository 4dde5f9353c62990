// What a job is called among the jobs of all hosts.
import type { JobRegistry } from '../../../actors/index.js'
import { internalsOf } from '../../../actors/internal.js'
import type { JobView } from './wire.js'

export type RefOf = (job: Pick<JobView, 'id' | 'foreground'>, jobs: JobRegistry) => string

// These are the whole process's, so that all its boards call a job the same.
const registriesByKind = new Map<string, number>()
const suffixes = new WeakMap<JobRegistry, Map<string, string>>()

/** A stored job is named after its state folder, and so keeps its reference from one host to the next. */
export function refsFor(folderName: string | undefined): RefOf {
  return ({ id, foreground }, jobs) =>
    folderName && !foreground && internalsOf(jobs).runtime.journal
      ? `${folderName}/${id}`
      : `${process.pid}/${id}${suffixOf(jobs, id.replace(/-\d+$/, ''))}`
}

/** Every registry counts from `bash-1`, so the second to have a job of that kind calls it `bash-1.2`. */
function suffixOf(jobs: JobRegistry, kind: string): string {
  const byKind = suffixes.get(jobs) ?? new Map<string, string>()
  if (!byKind.has(kind)) {
    const number = (registriesByKind.get(kind) ?? 0) + 1
    registriesByKind.set(kind, number)
    suffixes.set(jobs, byKind.set(kind, number > 1 ? `.${number}` : ''))
  }
  return byKind.get(kind)!
}
