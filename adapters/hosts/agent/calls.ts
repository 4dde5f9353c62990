import { setMaxListeners } from 'node:events'
import pLimit from 'p-limit'
import { fromPromise, toPromise } from 'xstate'
import { callMachine, deniedByPolicy, type CallEnding } from '../../../machines/agent/call-machine.js'
import { withEither } from '../../flow/with-either.js'
import { abandonAfterMs, unlessAborted } from './abort.js'
import { createUnder } from './actors.js'
import { asError } from './as-error.js'
import { execute } from './execute.js'
import { callsWaiting, waitingCallsIn } from './log/entries.js'
import { isError } from './log/tool-output.js'
import { limitsOf } from './options.js'
import { askPerson, isAlwaysDenied, objectionTo, verdictOn } from './permission.js'
import type { KnownTool, PendingCall, Result, Session } from './session.js'
import type { ToolCall } from './tool.js'

/** Runs the calls of the latest reply, and records their results in the model's order. */
export async function runCalls(session: Session, signal: AbortSignal): Promise<void> {
  setMaxListeners(0, signal)
  const { tools } = session.step
  const pool = pLimit(limitsOf(session.options).maxParallelCalls)
  const together = ({ name }: PendingCall) =>
    ['reads', 'delegates'].includes(tools.get(name)?.tool.effect ?? '')
  const calls = [...session.calls]
  while (calls.length > 0) {
    // After a cancel no call runs, and each still gets its result.
    await unlessAborted(signal, session.log.flush()).catch(
      (error: unknown) => signal.aborted || Promise.reject(error),
    )
    const next = calls.findIndex((call) => !together(call))
    const group = calls.splice(0, next === -1 ? calls.length : Math.max(1, next))
    const results = group.map((call) =>
      pool(async () => (call.result = await runCall(session, call, signal))),
    )
    for (const result of results) session.record({ type: 'result', ...(await result) })
  }
}

async function runCall(session: Session, pending: PendingCall, signal: AbortSignal): Promise<Result> {
  const { id, name, input } = pending
  session.tell({ type: 'call.started', id, name, input })
  const ending = await endingOf(session, pending, signal)
  const result: Result =
    ending.status === 'done'
      ? (ending.value as Result)
      : { output: { type: 'error-text', value: explain(ending, signal) } }
  const { output, jobId } = result
  const outcome = {
    ok: !isError(output),
    denied: ending.status === 'denied',
    result: structuredClone(output),
  }
  session.tell({ type: 'call.ended', id, name, ...outcome, ...(jobId && { jobId }) })
  return result
}

async function endingOf(session: Session, pending: PendingCall, turn: AbortSignal): Promise<CallEnding> {
  const { id, name, input, problem } = pending
  const known = session.step.tools.get(name)
  if (!known && session.tools().has(name) && isAlwaysDenied(session.options, name)) {
    return { status: 'denied', value: deniedByPolicy }
  }
  if (problem || !known?.tool.execute)
    return { status: 'failed', value: problem ?? `${name} cannot be called now.` }
  if (turn.aborted) return { status: 'cancelled' }
  const run = (signal: AbortSignal) =>
    permitAndRun(session, pending, { id, name, input, agentId: session.owner.id, signal }, known)
  const { part } = known
  if (!part) return run(turn)

  const removed = part.from.owner.signal
  if (removed.aborted || !part.from.parts.has(part))
    return { status: 'failed', value: `${name} cannot be called now.` }
  const ending = await withEither(turn, removed, run)
  if (!removed.aborted || ending.status === 'done' || ending.status === 'denied') return ending
  const when =
    ending.status === 'cancelled' ? 'before the call ran.' : 'while the call ran. It may have run in part.'
  return turn.aborted ? ending : { status: 'failed', value: `${name} was removed ${when}` }
}

async function permitAndRun(
  session: Session,
  pending: PendingCall,
  call: ToolCall,
  known: KnownTool,
): Promise<CallEnding> {
  const { signal } = call
  let repeated: ToolCall | undefined
  try {
    const question = known.tool.question?.(call.input as never)
    if (question) call.question = question
    repeated = known.tool.standsFor && { ...call, ...known.tool.standsFor(call.input as never) }
  } catch (error) {
    return { status: 'failed', value: error }
  }
  const actor = createUnder(
    session.agent,
    `call: ${call.name}`,
    callMachine.provide({
      actors: {
        policy: fromPromise(async () => verdictOn(session, call, known, repeated)),
        approve: fromPromise(async () => approval(session, repeated ?? call)),
        guards: fromPromise(async () => {
          await markPermitted(session, pending)
          return (await objectionTo(session, call)) ?? (repeated && objectionTo(session, repeated))
        }),
        execute: fromPromise<unknown>(async () => execute(session, call, known)),
      },
    }),
  )
  let timer: NodeJS.Timeout | undefined
  const cancel = (): void => {
    timer = setTimeout(() => actor.send({ type: 'abandon' }), abandonAfterMs)
    actor.send({ type: 'cancel' })
  }
  signal.addEventListener('abort', cancel)
  try {
    return await toPromise(actor.start())
  } finally {
    signal.removeEventListener('abort', cancel)
    clearTimeout(timer)
  }
}

async function approval(session: Session, call: ToolCall): Promise<boolean> {
  const { approved, reason } = await askPerson(session, call, () => recordWaitingCalls(session))
  if (reason && !approved) throw new Error(`It was not approved. The user said: ${reason}`)
  if (reason) session.note(`The user approved your call of ${call.name}, and said: ${reason}`)
  return approved
}

/** A person may take days to answer. A session that is resumed meanwhile must know which calls never ran. */
function recordWaitingCalls(session: Session): void {
  session.record(
    callsWaiting(session.calls.flatMap(({ permitted }, position) => (permitted ? [] : position))),
  )
}

/** A call must not run while the stored log says that it is waiting. */
async function markPermitted(session: Session, pending: PendingCall): Promise<void> {
  const { calls, log } = session
  pending.permitted = true
  if (!waitingCallsIn(log.entries).includes(calls.indexOf(pending))) return
  recordWaitingCalls(session)
  await log.flush()
}

function explain({ status, value }: CallEnding, signal: AbortSignal): string {
  if (status === 'denied') return `The call was denied, and did not run. ${asError(value).message}`
  if (status === 'cancelled') return 'The turn was cancelled, and the call did not run.'
  return signal.aborted
    ? 'The turn was cancelled while the call ran. It may have run in part.'
    : asError(value).message
}
