// The agent as actor logic. Nothing is read or opened before it starts, so a graph can be walked, and a restore cannot throw.
import { createHash } from 'node:crypto'
import { toPromise } from 'xstate'
import type { AnyActorRef, AnyActorScope } from 'xstate'
import { JobError, ownerOf, registryOf } from '../../../actors/index.js'
import type { JobRegistry, Owner } from '../../../actors/index.js'
import {
  afterUpdate,
  detachFromParent,
  embeddedLogic,
  isPlainJson,
  overrideMethods,
  ownersOfActors,
  parentOf,
  shallowConfig,
} from '../../../actors/internal.js'
import type { AgentContext } from '../../../machines/agent/agent-setup.js'
import { createUnder } from './actors.js'
import { optionsSchema, pluginsOf, watchPolicy } from './check-options.js'
import { sessions, withEffects } from './effects.js'
import { hostFor } from './host.js'
import { WritableLog } from './log/session-log.js'
import { limitsOf } from './options.js'
import type { AgentLogic, AgentOptions, AgentSnapshot, ChildAgent } from './plugin.js'
import { Session } from './session.js'

export type OptionsFrom<Input> = (args: { input: Input; system: AnyActorScope['system'] }) => AgentOptions

/** What an agent has from its start on. `id` is its owner's. */
interface Beginning {
  options: AgentOptions
  log: WritableLog
  jobs: JobRegistry
  id: string | undefined
}

const inputs = new WeakMap<AnyActorRef, unknown>()
const beginnings = new WeakMap<AnyActorRef, Beginning>()

/** Holds the agent's owner. It is never persisted, since a restored agent begins anew from its log. */
const owner = embeddedLogic({
  initial: { status: 'active', output: undefined, error: undefined, context: {} },
  begin({ self, session }) {
    const { jobs, id } = beginnings.get(parentOf(self)!)!
    session.open({ registry: jobs }, undefined)
    ownersOfActors.set(self, session.createOwner(id))
    return () => {}
  },
  persist: (state) => state,
  restore: (state) => state,
})

const machine = withEffects(owner, open)
const config = shallowConfig(machine)

export function logicFor<Input>(source: AgentOptions | OptionsFrom<Input>): AgentLogic<Input> {
  const takesInput = typeof source === 'function'
  return overrideMethods<AgentLogic<Input>>(machine, {
    config,
    getInitialSnapshot(scope: AnyActorScope, input: Input) {
      inputs.set(scope.self, input)
      return machine.getInitialSnapshot(scope, takesInput ? { origin: originOf(input) } : undefined)
    },
    start(snapshot: AgentSnapshot, { self, system }: AnyActorScope) {
      // Under StrictMode it has only just stopped, and has kept its session.
      if (sessions.get(self)?.isOpen) return machine.start(snapshot)
      const input = inputOf(self, snapshot.context) as Input
      const options = takesInput ? source({ input, system }) : source
      const found = typeof options.jobs === 'function' ? options.jobs({ input, system }) : options.jobs
      const jobs = found && 'createOwner' in found ? found : registryOf(found)
      const log = WritableLog.from(options.log ?? beginnings.get(self)?.log)
      // Before the owner is made, for its id would take the place of the live agent's.
      log.claim()
      beginnings.set(self, { options, log, jobs, id: options.id ?? (log.key && ownerIdFor(log.key)) })
      machine.start(snapshot)
      if (sessions.get(self)?.isOpen) return
      log.release()
      const children = Object.values(snapshot.children).map(
        (child) => child?.getSnapshot() as { error?: unknown },
      )
      throw children.find(({ error }) => error)?.error
    },
    getPersistedSnapshot: ({ status, value, context }: AgentSnapshot) => ({
      status,
      value,
      ...(context?.origin && { origin: context.origin }),
    }),
    restoreSnapshot(
      { value, origin = {} }: { value: unknown } & Pick<AgentContext, 'origin'>,
      scope: AnyActorScope,
    ) {
      if (value === 'closed') {
        return machine.resolveState({
          value,
          context: { maxSteps: 0, steps: 0, unread: false, awaited: false },
        })
      }
      if (value === 'closing') afterUpdate(scope, () => scope.self.send({ type: 'close' }))
      return machine.getInitialSnapshot(scope, takesInput ? { origin } : undefined)
    },
  })
}

export function startChild(options: AgentOptions, parent?: AnyActorRef): ChildAgent {
  optionsSchema.check(options)
  const actor = createUnder(parent, 'subagent', logicFor(options) as AgentLogic)
  // Before the start, at which it may fail.
  const closed = toPromise(actor)
  return { actor: actor.start(), closed }
}

/** Only plain JSON is kept: a model or a client would take its keys into the snapshot. */
function originOf(input: unknown): AgentContext['origin'] {
  if (input === undefined) return {}
  return isPlainJson(input) ? { input } : { lost: true }
}

function inputOf(agent: AnyActorRef, { origin }: AgentContext): unknown {
  if (inputs.has(agent)) return inputs.get(agent)
  if (!origin?.lost) return origin?.input
  throw new JobError(
    'restored',
    "the agent's input was not plain JSON, so its snapshot has none; give it ids, and look up the rest",
  )
}

/** The same in every run, so that a resumed session finds the jobs that a store has kept for it. */
function ownerIdFor(logKey: string): string {
  return `agent-${createHash('sha256').update(logKey).digest('hex').slice(0, 12)}`
}

/** The session lasts as long as the owner, which outlives the stop that StrictMode makes. */
function open(agent: AnyActorRef): () => void {
  const kept = sessions.get(agent)
  const session = kept?.isOpen ? kept : newSession(agent, ownerOf(agent.getSnapshot().children.owner))
  session.isStopped = false
  return () => {
    session.isStopped = true
    if (session.owner.signal.aborted) session.close()
  }
}

function newSession(agent: AnyActorRef, handle: Owner): Session {
  const { options, log, jobs } = beginnings.get(agent)!
  const session = new Session(agent, options, log, jobs, handle, (...given) => hostFor(...given, startChild))
  if (sessions.has(agent)) session.send({ type: 'person.answered' })
  sessions.set(agent, session)
  // The owner also goes when the registry is disposed of, and when an ancestor crashes.
  handle.signal.addEventListener('abort', () => {
    // XState would tell a crashed parent of the agent's end, and then warn about it.
    if (parentOf(agent)?.getSnapshot().status === 'error') detachFromParent(agent)
    if (session.isStopped || agent.getSnapshot().status === 'error') session.close()
    else session.send({ type: 'close' })
  })
  jobs.onChange(({ type, snapshot: job }) => {
    if (type === 'started' || type === 'ended') session.tell({ type: `job.${type}`, job })
  }, handle)
  session.send({ type: 'session.opened', maxSteps: limitsOf(options).maxSteps })
  session.open(pluginsOf(options))
  // A subagent has its parent's policy, and may lack some of its tools.
  if (!sessions.has(parentOf(agent)!)) void watchPolicy(session)
  return session
}
