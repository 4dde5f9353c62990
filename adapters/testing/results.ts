// What a job's ending looks like, for machines that are tested without running one.
import type { DoneActorEvent } from 'xstate'
import type { JobOutcome, JobResult, JobSnapshot, Json } from '../../actors/index.js'

/** How a fake job ends: any fields of an outcome. The status is `completed` by default. */
export interface FakeEnding<Data = Json> extends Partial<JobOutcome<Data>> {
  /** Sets `detail` and `data` to those of a command that exited with this code. */
  exitCode?: number | undefined
}

export function outcomeOf<Data>({ exitCode, ...outcome }: FakeEnding<Data>): JobOutcome<Data> {
  const exit = exitCode !== undefined && { detail: `exit code: ${exitCode}`, data: { exitCode } as Data }
  return { status: 'completed', ...exit, ...outcome }
}

type Facts = Partial<Pick<JobSnapshot, 'id' | 'kind' | 'label' | 'startedAt'>>

/** Builds the output that `fromJob` gives to `onDone`, without running a job. */
export function createJobResult<Data = Json>(ending: FakeEnding<Data> & Facts = {}): JobResult<Data> {
  const { output = '', error, ...fields } = outcomeOf(ending)
  const defaults = {
    id: 'bash-1',
    kind: 'bash',
    label: 'fake job',
    startedAt: 0,
    finishedAt: 0,
    reported: true,
  }
  const snapshot = { ...defaults, ...fields } as JobSnapshot<Data>
  return { snapshot, output, ...(error !== undefined && { error }) }
}

/** Builds the event that triggers `onDone` of the invocation whose id is `actorId`. */
export function createJobDoneEvent<const Id extends string, Data = Json>(
  actorId: Id,
  ending?: FakeEnding<Data> & Facts,
): DoneActorEvent<JobResult<Data>, Id> {
  return { type: `xstate.done.actor.${actorId}`, actorId, output: createJobResult(ending) }
}
