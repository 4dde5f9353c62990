// What `fromJob` and `fromJobs` do alike.
import type { Snapshot } from 'xstate'
import { rules } from '../../machines/validation.js'
import { checked, JobError } from '../job-error.js'
import type { EmbeddedActor } from './embedded-logic.js'
import { valueFor, type InvocationOptions } from './protocol.js'

type State = Snapshot<unknown> & { context: { detached?: true } }

export function checkOptions<Input>(options: InvocationOptions<Input>, further: string[]): void {
  const known = ['registry', 'reject', 'key', 'inspectLabels', ...further]
  const unknown = Object.keys(options).find((name) => !known.includes(name))
  if (unknown)
    throw new JobError('invalid-argument', `invalid option ${unknown}: expected one of ${known.join(', ')}`)
  checked('reject', options.reject ?? true, rules.flag)
  if (typeof options.key !== 'function') checked('key', options.key ?? 'none', rules.name)
}

export function openSession<Input>(
  { session, origin }: EmbeddedActor<State, Input>,
  options: InvocationOptions<Input>,
): void {
  const input = origin?.input as Input
  const key =
    origin && options.key !== undefined ? checked('key', valueFor(options.key, input), rules.name) : undefined
  session.open({ ...options, key }, input)
}

/** For an actor that was saved before it had started anything. It may have done so just after. */
export function checkMayStart({ session, origin, isRestored }: EmbeddedActor<State, unknown>): void {
  if (!isRestored || (origin && session.findsEarlierJobs)) return
  const why = origin
    ? 'without a key or an embedded store, it could run twice'
    : 'its input was not saved as plain JSON'
  throw new JobError('restored', `a restored job is not started: ${why}; enter its state again`)
}

/** Has the parent take a step, so that a host which persists it at each one saves what this actor has just done. */
export const savePoint = { type: 'xstate-jobs.changed' }

export function detachedError(id: string): JobError {
  return new JobError('closed', `job ${id} goes on without this host, whose registry was disposed of`)
}

/**
 * A job that was let go of, or could not be found, is looked for again after a restore. XState does not start a child
 * that was saved with an error, so its parent would wait for ever.
 */
export function reopened<Of extends State>(state: Of): Of {
  const isOpen =
    state.context.detached || (state.error instanceof JobError && state.error.code === 'restored')
  const { detached: _, ...context } = state.context
  return { ...state, ...(isOpen && { status: 'active', error: undefined }), context }
}

/** A throw is the actor's error. */
export function orFail({ fail }: Pick<EmbeddedActor<State, unknown>, 'fail'>, step: () => void): void {
  try {
    step()
  } catch (error) {
    fail(error)
  }
}
