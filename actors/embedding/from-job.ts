import type { ActorLogic } from 'xstate'
import type { Json } from '../../machines/contract/job.js'
import { rules } from '../../machines/validation.js'
import { checked, JobError } from '../job-error.js'
import { JobSession } from './job-session.js'
import type { Declare, FromJobOptions, JobActorSnapshot, JobCommand } from './protocol.js'
import { sessionLogic } from './session-logic.js'

export type JobLogic<Input, Data = Json> = ActorLogic<JobActorSnapshot<Data>, JobCommand, Input>

/**
 * One job, invoked as a promise would be. `onDone` gets its terminal snapshot and output, however it ended;
 * `onError` gets a refusal, or word that a shutdown has let go of the job. Leaving the state kills it.
 */
export function fromJob<Input = unknown, Data = Json>(
  declare: Declare<Input, Data>,
  options: FromJobOptions<Input> = {},
): JobLogic<Input, Data> {
  checked('declare', declare, rules.function)
  checked('watch', options.watch ?? {}, rules.patterns)
  const logic = sessionLogic<JobActorSnapshot, JobCommand, Input>({
    initial: { status: 'active', output: undefined, error: undefined, context: { tail: '' } },
    begin: (beginning) => new JobSession(declare, options, beginning),
    // The store has the output. A job that was let go of, or could not be found, is looked for again: XState
    // does not start a child that was saved with an error, and its parent would wait for ever.
    persist({ context: { job, persistent, matched, detached }, ...state }) {
      const context = { job, persistent, matched }
      const isOpen = detached || (state.error instanceof JobError && state.error.code === 'restored')
      return {
        ...state,
        ...(isOpen && { status: 'active', error: undefined }),
        context,
      } as JobActorSnapshot
    },
    restore: (state) => ({ ...state, context: { ...state.context, tail: '' } }),
  })
  return logic as unknown as JobLogic<Input, Data>
}
