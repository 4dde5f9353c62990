// Which jobs a run without a person must not end on, as their results are yet to come.
import { internalsOf } from '../../../actors/internal.js'
import { listeningPorts } from '../../process/listeners.js'
import type { ToolContext } from './context.js'

/** Whether this input of `bash` starts a job that is not expected to end. */
export const isService = (bashInput: unknown): boolean =>
  Boolean((bashInput as { ready?: unknown } | undefined)?.ready)

/** Leaves out a persistent job, which outlives the run, and one that listens on a port, which is a service too. */
export function unfinishedWork(
  { jobs, owner }: Pick<ToolContext, 'jobs' | 'owner'>,
  liveIds: string[],
): string[] {
  const { runtime } = internalsOf(jobs)
  const ids = liveIds.filter((id) => runtime.lookUp(id, owner).stored?.ticket === undefined)
  const listeners = ids.length > 0 ? listeningPorts() : []
  return ids.filter((id) => !listeners.some(({ pid }) => jobs.hasProcess(id, pid, owner)))
}
