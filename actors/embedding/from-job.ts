import type { ActorLogic, AnyActorLogic, AnyActorRef } from 'xstate'
import type { Json } from '../../machines/contract/job.js'
import type { Pattern, Readiness } from '../../machines/contract/output.js'
import type { JobStart } from '../../machines/contract/registry.js'
import { rules } from '../../machines/validation.js'
import { checked, JobError } from '../job-error.js'
import type { JobRecord } from '../state/records.js'
import { embeddedLogic, type EmbeddedActor } from './embedded-logic.js'
import { progressOf } from './follow-job.js'
import {
  checkMayStart,
  checkOptions,
  detachedError,
  openSession,
  orFail,
  reopened,
  savePoint,
} from './invocation.js'
import { refused, valueFor } from './protocol.js'
import type {
  Declare,
  FromInput,
  InvocationOptions,
  JobActorSnapshot,
  JobCommand,
  JobNews,
  Sent,
} from './protocol.js'
import { isFailure, JobFailedError, unstartedResult, type JobResult } from './results.js'
import { notFoundError, type JobFollower } from './session.js'

/** The actor logic that `fromJob` returns. */
export type JobLogic<
  Input = unknown,
  Data = Json,
  Name extends string = string,
  Result = JobResult<Data>,
> = ActorLogic<JobActorSnapshot<Data, Result>, JobCommand, Input, AnyActorRef['system'], Sent<JobNews<Name>>>

/** A command that captures its stdout cannot succeed without `data`. */
type Success<Data> = [Data] extends [{ stdout: string }]
  ? JobResult<Data> & { snapshot: { data: Data } }
  : JobResult<Data>

/** The options of `fromJob`. */
export interface FromJobOptions<
  Input = unknown,
  Name extends string = string,
> extends InvocationOptions<Input> {
  /** Named patterns. The parent gets `job.matched` for each line that one of them matches. `/^/` matches all. */
  watch?: FromInput<Input, Readonly<Record<Name, Pattern>>> | undefined
  /** A port, a URL or a pattern that shows when the job is ready. The parent then gets `job.ready`, once. */
  ready?: FromInput<Input, Readiness> | undefined
}

/**
 * One job, invoked as a promise would be. If it succeeds, `onDone` gets its snapshot and output. Any other ending is a
 * `JobFailedError` for `onError`, which also gets the `JobError` of a job that could not start. Leaving the state kills
 * the job.
 */
export function fromJob<Input = unknown, Data = Json, Name extends string = string>(
  declare: Declare<Input, JobStart<Data>>,
  options?: FromJobOptions<Input, Name> & { reject?: true | undefined },
): JobLogic<Input, Data, Name, Success<Data>>
/**
 * One job, invoked as a promise would be. With `reject: false`, `onDone` gets every ending, and `onError` gets only
 * errors such as a refusal to start. Leaving the state kills the job.
 */
export function fromJob<Input = unknown, Data = Json, Name extends string = string>(
  declare: Declare<Input, JobStart<Data>>,
  options?: FromJobOptions<Input, Name>,
): JobLogic<Input, Data, Name>
export function fromJob<Input = unknown, Data = Json, Name extends string = string>(
  declare: Declare<Input, JobStart<Data>>,
  options: FromJobOptions<Input, Name> = {},
): AnyActorLogic {
  checked('declare', declare, rules.function)
  checkOptions(options, ['watch', 'ready'])
  const { watch, ready } = options
  if (watch !== undefined && typeof watch !== 'function') checked('watch', watch, rules.patterns)
  if (ready !== undefined && typeof ready !== 'function') checked('ready', ready, rules.readiness)
  const logic = embeddedLogic<JobActorSnapshot, JobCommand, Input, Sent<JobNews<Name>>>({
    initial: { status: 'active', output: undefined, error: undefined, context: { tail: '' } },
    begin: (actor) => begin(actor, declare, options),
    needsInput: ({ context }) =>
      !context.job || context.takenUp || typeof watch === 'function' || typeof ready === 'function',
    // The store has the output.
    persist: (state) => reopened({ ...state, context: { ...state.context, tail: undefined } }),
    restore: (state) => ({ ...state, context: { ...state.context, tail: '' } }),
  })
  return logic
}

function begin<Input>(
  actor: EmbeddedActor<JobActorSnapshot, Input>,
  declare: Declare<Input, JobStart<unknown>>,
  options: FromJobOptions<Input>,
) {
  const { self, session, origin, state, update } = actor
  const saved = state.context
  const input = origin?.input as Input
  let job: JobRecord | undefined
  let killedEarly: string | undefined

  const end = (result: JobResult): void => {
    update(() => ({ job: result.snapshot }))
    if (options.reject !== false && isFailure(result)) actor.fail(new JobFailedError(result))
    else actor.finish(result)
  }
  const optionFor = <Value>(name: 'watch' | 'ready', option: FromInput<Input, Value> | undefined) => {
    if (typeof option === 'function' && !origin) {
      throw new JobError('restored', `${name} depends on the input, which was not saved as plain JSON`)
    }
    return (
      option && checked(name, valueFor(option, input), name === 'watch' ? rules.patterns : rules.readiness)
    )
  }
  const follower = (isLate: boolean): JobFollower => {
    const patterns = optionFor('watch', options.watch)
    const when = saved.ready ? undefined : optionFor('ready', options.ready)
    return {
      wantsTail: true,
      started(record, isTakenUp) {
        job = record
        const persistent = record.stored?.ticket !== undefined && ({ persistent: true } as const)
        const takenUp = isTakenUp && origin && ({ takenUp: true } as const)
        update(() => ({ ...progressOf(record), ...persistent, ...takenUp }), isLate ? savePoint : undefined)
      },
      changed: (progress) => update(() => progress),
      ended(result, { tail }) {
        update(() => ({ tail }))
        end(result)
      },
      detached(progress) {
        update(() => ({ ...progress, detached: true }))
        actor.fail(detachedError(progress.job.id))
      },
      watch: patterns && {
        patterns,
        from: saved.matched,
        matched: (name, line, matched) => update(() => ({ matched }), { type: 'job.matched', name, line }),
      },
      ready: when && { when, tell: () => update(() => ({ ready: true }), { type: 'job.ready' }) },
      failed: actor.fail,
    }
  }

  const start = (isLate: boolean): void => {
    const declaration = declare({ input, system: self.system })
    if (!declaration)
      throw new JobError('invalid-job', 'invalid job: the function given to fromJob() must return one')
    if (killedEarly !== undefined) return end(unstartedResult(declaration, killedEarly, session.now()))
    session.start(declaration, declaration.owner ?? session.defaultOwner(), follower(isLate))
  }
  orFail(actor, () => {
    if (saved.job) return resume(actor, options, follower(false), origin && (() => start(true)))
    openSession(actor, options)
    checkMayStart(actor)
    const { isWaiting } = session
    session.inTurn(() => orFail(actor, () => start(isWaiting)))
  })

  const obey = (command: JobCommand): void => {
    try {
      if (job) session.steer(job, command)
    } catch (error) {
      update(() => ({}), refused(error))
    }
  }
  return (command: JobCommand): void => {
    if (job) return obey(command)
    if (command.type === 'job.kill') killedEarly ??= command.reason ?? 'stopped on request'
    session.inTurn(() => obey(command))
  }
}

function resume<Input>(
  actor: EmbeddedActor<JobActorSnapshot, Input>,
  options: FromJobOptions<Input>,
  follower: JobFollower,
  startAfterAll: (() => void) | undefined,
): void {
  const { job, persistent = false } = actor.state.context
  try {
    openSession(actor, options)
  } catch (cause) {
    if (persistent) throw notFoundError(job!, cause)
  }
  actor.session.resume(job!, persistent, follower, startAfterAll)
}
