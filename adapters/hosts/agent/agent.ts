// Gives the agent's chart its effects.
import { createHash } from 'node:crypto'
import { createActor, fromCallback, fromPromise, toPromise } from 'xstate'
import type { Actor, ActorOptions, AnyActorLogic, AnyActorRef, AnyActorScope } from 'xstate'
import { fromOwner, ownerOf, registryOf, type JobRegistry } from '../../../actors/index.js'
import { agentMachine } from '../../../machines/agent/agent-machine.js'
import type { Served } from '../../../machines/agent/agent-setup.js'
import { invalid } from '../../options/schema.js'
import { redact } from '../../credentials/withhold.js'
import type { SubagentProvider } from '../../producers/subagent/provider.js'
import { clip, messageOf } from '../../text/wording.js'
import { createUnder, type AgentLogic } from './actors.js'
import { runCalls } from './calls.js'
import { checkOptions } from './check-options.js'
import { compact } from './compaction.js'
import { latestGoal } from './entries.js'
import { roundText } from './goal.js'
import { limitsOf, type AgentOptions } from './options.js'
import { request } from './request.js'
import { WritableLog } from './session-log.js'
import { Session } from './session.js'
import { delegationFor, inProcessProvider, type Child, type ChildOptions } from './subagents.js'

const sessions = new WeakMap<AnyActorRef, Session>()
const claimedLogs = new WeakMap<AnyActorRef, WritableLog>()
const sessionOf = (agent: AnyActorRef): Session => sessions.get(agent)!

/** An unstarted agent. Stopping it cancels its jobs; a `close` event also awaits them. */
export function createAgent(
  options: AgentOptions & Pick<ActorOptions<AgentLogic>, 'inspect'>,
): Actor<AgentLogic> {
  checkOptions(options)
  const { inspect } = options
  const log = WritableLog.from(options.log)
  // A log that is in use is refused in the caller's own stack. It is held only from the start on.
  log.claim()
  log.release()
  const logic = logicFor({ ...options, log })
  return createActor(logic, { id: 'agent', ...(inspect && { inspect }) })
}

/** A subagent provider for any host: each run is a fresh agent, in this process. */
export function spawnProvider(options: ChildOptions): SubagentProvider {
  checkOptions(options)
  return inProcessProvider('spawn', options, startChild)
}

function startChild(options: AgentOptions, parent: AnyActorRef | undefined): Child {
  const actor = createUnder(parent, 'subagent', logicFor(options))
  // Before the start, at which it may fail.
  const closed = toPromise(actor)
  return { actor, closed, session: sessionOf(actor.start()) }
}

/**
 * The agent's machine, to invoke or spawn. Restored from a snapshot, it begins again from its log, unless it was
 * closed.
 */
export function fromAgent(options: AgentOptions): AgentLogic {
  checkOptions(options)
  if ('inspect' in options) throw invalid('option inspect', 'it on the root actor, or on createAgent')
  return logicFor(options)
}

function logicFor(options: AgentOptions): AgentLogic {
  const machine = withEffects(options)
  const begin = (scope: AnyActorScope) => {
    const { entries, file } = WritableLog.from(options.log)
    const { status = 'cancelled', objective = '', round = 0 } = latestGoal(entries) ?? {}
    const { maxSteps, maxRounds } = limitsOf(options)
    const goal = ['completed', 'cancelled'].includes(status) ? undefined : { objective, round }
    const ownerId = options.id ?? (file && ownerIdFor(file))
    return machine.getInitialSnapshot(scope, { ownerId, maxSteps, maxRounds, goal })
  }
  return Object.assign(Object.create(machine) as AgentLogic, {
    getInitialSnapshot: begin,
    // Before the owner is made, for its id would take the place of the live agent's.
    start(snapshot: ReturnType<typeof begin>, { self }: AnyActorScope) {
      // Read again, because the agent that this one replaces has stopped only now.
      const log = WritableLog.from(options.log)
      log.claim()
      claimedLogs.set(self, log)
      machine.start(snapshot)
      // Once there is a session, it gives the log back.
      if (!sessions.has(self)) log.release()
    },
    getPersistedSnapshot: ({ status, value }: ReturnType<typeof begin>) => ({ status, value }),
    restoreSnapshot({ value }: { value: unknown }, scope: AnyActorScope) {
      if (value === 'closed') {
        return machine.resolveState({ value, context: { ...limitsOf(options), steps: 0, unread: false } })
      }
      if (value === 'closing') scope.defer(() => scope.self.send({ type: 'close' }))
      return begin(scope)
    },
  })
}

/** The same in every run, so that a resumed session finds the jobs that a store has kept for it. */
function ownerIdFor(logFile: string): string {
  return `agent-${createHash('sha256').update(logFile).digest('hex').slice(0, 12)}`
}

function withEffects(options: AgentOptions) {
  const registryIn = (system: AnyActorScope['system']): JobRegistry => {
    const found =
      typeof options.jobs === 'function' ? options.jobs({ input: undefined, system }) : options.jobs
    return found && 'createOwner' in found ? found : registryOf(found)
  }
  return agentMachine.provide({
    actors: {
      owner: fromOwner(({ system }) => registryIn(system)) as AnyActorLogic,
      session: fromCallback(({ input: { agent }, system }) => {
        const owner = ownerOf(agent.getSnapshot().children.owner)
        const log = claimedLogs.get(agent)!
        const session = new Session(agent, options, log, registryIn(system), owner, (parent) =>
          delegationFor(parent, startChild),
        )
        sessions.set(agent, session)
        // The owner also goes when the registry is disposed of, and when an ancestor crashes.
        owner.signal.addEventListener('abort', () => {
          // XState would tell a crashed parent of the agent's end, and then warn about it.
          if (agent._parent?.getSnapshot().status === 'error') delete agent._parent
          if (agent.getSnapshot().status === 'error') session.close()
          else session.send({ type: 'close' })
        })
        return () => session.close()
      }),
      holdWakeUps: fromCallback(({ input }) => sessionOf(input.agent).jobTools.notices.hold()),
      compact: step(compact),
      request: step(request),
      runCalls: step((session, signal) => (session.callsEnded = runCalls(session, signal))),
      awaitCalls: step<void>(async (session) => {
        await Promise.allSettled([session.callsEnded])
      }),
      close: step<void>(async ({ owner, callsEnded }) => {
        await Promise.allSettled([owner.dispose(), callsEnded])
      }),
    },
    actions: {
      recordMessage({ self }, { text }) {
        sessionOf(self).record({ type: 'input', from: 'person', text })
        sessionOf(self).jobTools.notices.personSpoke()
      },
      beginTurn: ({ self }) => sessionOf(self).jobTools.notices.busy(),
      beginStep({ self }) {
        const session = sessionOf(self)
        const batch = session.jobTools.notices.take()
        if (batch) session.record({ type: 'input', from: 'runtime', text: batch.text })
        session.record({ type: 'step' })
      },
      endTurn({ self }, ending) {
        const session = sessionOf(self)
        const error = ending.reason === 'failed' ? clip(redact(messageOf(ending.error)), 2000) : undefined
        session.endTurn({ reason: ending.reason, error })
        session.jobTools.notices.idle()
        session.tell({ type: 'turn.ended', ...ending })
      },
      beginRound({ self, context }) {
        sessionOf(self).record({ type: 'goal', status: 'active', ...context.goal! })
        sessionOf(self).record({ type: 'input', from: 'runtime', text: roundText(context) })
      },
      recordGoal({ self, context }, change) {
        sessionOf(self).record({ type: 'goal', ...context.goal!, ...change })
        sessionOf(self).tell({ type: 'goal.changed', ...context.goal!, ...change })
      },
      // `sendParent` would crash an agent that stands alone. A subagent's parent hears through its job.
      tellParent({ self }, news) {
        const isForMachine = news.type === 'turn.ended' || news.type === 'goal.changed'
        if (isForMachine && self._parent && !sessions.has(self._parent)) self._parent.send(news)
      },
    },
  })
}

function step<Output>(work: (session: Session, signal: AbortSignal) => Promise<Output>) {
  return fromPromise<Output, Served>(async ({ input, signal }) => work(sessionOf(input.agent), signal))
}
