// Gives the agent's chart its effects.
import { fromCallback, fromPromise, sendTo } from 'xstate'
import type { AnyActorLogic, AnyActorRef, EventObject } from 'xstate'
import { parentOf } from '../../../actors/internal.js'
import { agentMachine } from '../../../machines/agent/agent-machine.js'
import type { AgentEvent, AgentInput, TurnCause, TurnEnding } from '../../../machines/agent/agent-setup.js'
import { redact } from '../../credentials/withhold.js'
import { within } from '../../flow/within.js'
import { clip, messageOf } from '../../text/wording.js'
import { abandonAfterMs } from './abort.js'
import { runCalls } from './calls.js'
import { faultIn, obey } from './commands.js'
import { compact } from './compaction.js'
import type { AgentCommand } from './plugin.js'
import { request } from './request.js'
import type { Session } from './session.js'
import { conclude, gather } from './steps.js'

export const sessions = new WeakMap<AnyActorRef, Session>()
const sessionOf = (agent: AnyActorRef): Session => sessions.get(agent)!

interface Effect {
  type: keyof typeof effects
  /** The event that led to it. */
  event: AgentEvent
  params: unknown
}

/** The session's actor carries these out once the transition is over, so that no plugin runs inside an action. */
const effects = {
  obey: (session: Session, event: AgentEvent) =>
    session.whenReady(() => obey(session, event as AgentCommand)),
  refuseMessage: (session: Session, event: AgentEvent) =>
    session.tell({ type: 'refused', message: faultIn(event as never)! }),
  poll: (session: Session) => session.poll(),
  postpone: (session: Session, event: AgentEvent) => session.send(event),
  beginTurn: (session: Session, _event: AgentEvent, { cause }: { cause: TurnCause }) =>
    session.tell({ type: 'turn.started', cause }),
  beginStep: (session: Session) => session.record(session.step.entry),
  endTurn(session: Session, _event: AgentEvent, ending: TurnEnding) {
    const error = ending.reason === 'failed' ? clip(redact(messageOf(ending.error)), 2000) : undefined
    session.whenReady(() => session.endTurn({ reason: ending.reason, error }))
    session.endStep()
    session.tell({ type: 'turn.ended', ...ending })
  },
}

const toSession = Object.keys(effects).map((type) => [
  type,
  sendTo('session', ({ event }, params) => ({ type, event, params })),
])

/** `open` gives the agent its session, and gives the function to call when the actor stops. */
export function withEffects(owner: AnyActorLogic, open: (agent: AnyActorRef) => () => void) {
  const session = fromCallback<Effect, AgentInput>(({ input: { agent }, receive }) => {
    receive(({ type, event, params }) => effects[type](sessionOf(agent), event, params as never))
    return open(agent)
  })
  return agentMachine.provide({
    actors: {
      owner,
      session: session as AnyActorLogic,
      gather: repeatable(gather),
      compact: once(compact),
      request: once(request),
      runCalls: once((session, signal) => (session.callsEnded = runCalls(session, signal))),
      conclude: once(conclude),
      awaitCalls: repeatable<void>(async ({ callsEnded }) => {
        await Promise.allSettled([callsEnded])
      }),
      close: repeatable(close),
    },
    guards: { isMessage: ({ event }) => faultIn(event as never) === undefined },
    actions: {
      ...(Object.fromEntries(toSession) as object),
      // `sendParent` would crash an agent that stands alone. A subagent's parent hears through its job.
      tellParent({ self }, news) {
        const parent = parentOf(self)
        if (!parent || sessions.has(parent) || !isForMachine(sessionOf(self), news)) return
        parent.send({ ...news, from: self.id })
      },
      crash(_, { error }) {
        throw error
      },
    },
  })
}

const isForMachine = ({ options }: Session, { type }: EventObject): boolean =>
  type === 'turn.ended' ||
  type === 'goal.changed' ||
  (type.startsWith('approval.') && options.approve === 'events')

async function close(session: Session): Promise<void> {
  const { owner, log, plugins } = session
  const gone = Promise.allSettled([owner.dispose(), session.callsEnded])
  // What was said while the log was being read belongs in it.
  if (session.ready) await within(abandonAfterMs, Promise.allSettled([session.ready]))
  await Promise.all([gone, plugins.close()])
  session.endUnfinishedTurn()
  await within(abandonAfterMs, Promise.allSettled([log.flush()]))
}

type Work<Output> = (session: Session, signal: AbortSignal) => Promise<Output>

/** React stops an actor and starts it again, so work that was aborted must not settle: that would pass for the new work's end. */
function repeatable<Output>(work: Work<Output>, mayRepeat = true) {
  const begun = new WeakSet<object>()
  return fromPromise<Output, AgentInput>(
    ({ input, signal, self }) =>
      new Promise((resolve, reject) => {
        const session = sessionOf(input.agent)
        if (begun.has(self) && !mayRepeat) return session.send({ type: 'cancel' })
        begun.add(self)
        // A crash leaves the agent's children running.
        const isAwaited = () => !signal.aborted && session.isOpen
        work(session, signal).then(
          (output) => isAwaited() && resolve(output),
          (error: unknown) => isAwaited() && reject(error),
        )
      }),
  )
}

/** Started again, it cancels the turn. */
const once = <Output>(work: Work<Output>) => repeatable(work, false)
