import { createActor } from 'xstate'
import type { ActorLogic, ActorRefFromLogic, AnyActorRef, Snapshot, SnapshotFrom } from 'xstate'
import type { RegistryOptions } from '../../machines/contract/options.js'
import type { JobRegistry } from '../../machines/contract/registry.js'
import type { JobStore } from '../../machines/contract/store.js'
import type { RegistryEvent, registryMachine } from '../../machines/registry-machine.js'
import { callSafely } from '../call-safely.js'
import { createChild } from '../xstate/actor-tree.js'
import { JobError } from '../job-error.js'
import { createApi, internalsOf } from '../registry-api.js'
import { checkedStore } from '../state/journal.js'
import { registryLogic, runRegistryChart } from '../lifecycle/registry-actor.js'
import { restoreUnowned } from '../lifecycle/restore.js'
import { Runtime } from '../state/runtime.js'
import { settingsFrom } from '../state/settings.js'
import { afterUpdate, overrideMethods, stopEventType } from '../xstate/unpublished.js'
import { Run, runs, type SavedRun } from './run.js'
import { takeTurn } from './turns.js'
import { bindLifetime, endLifetime, isOverForGood } from '../xstate/lifetime.js'

type RegistrySnapshot = SnapshotFrom<typeof registryMachine>
type RegistryActor = Runtime['chart']['actor']

/** `admitted` is at least the highest number in any id. `input` is there only if opening the store needs it. */
type Persisted<Input> = Snapshot<unknown> & {
  value: string
  context: { admitted: number; input?: Input; run?: SavedRun }
}

/** The actor logic that `fromRegistry` returns. */
export type RegistryLogic<Input = unknown> = ActorLogic<RegistrySnapshot, { type: 'close' }, Input>
/** A ref to an actor made from `fromRegistry`. */
export type RegistryRef = ActorRefFromLogic<RegistryLogic>

/** The options of `fromRegistry`. */
export interface FromRegistryOptions<Input = unknown> extends Omit<RegistryOptions, 'inspect' | 'store'> {
  /**
   * Keeps the records across restarts. A store serves one actor, so prefer a function, which is called as each starts.
   */
  store?: JobStore | ((args: { input: Input }) => JobStore) | undefined
}

const registries = new WeakMap<AnyActorRef, JobRegistry>()
const runtimeOf = (actor: AnyActorRef) => internalsOf(registries.get(actor)!).runtime

/**
 * A registry as an actor, to invoke or spawn. Its jobs are cancelled when its parent finishes. If the parent is stopped or
 * crashes, its persistent jobs run on for the next host, and the others are cancelled. To shut down in order, send it
 * `close` and take its `onDone`.
 */
export function fromRegistry<Input = unknown>(
  options: FromRegistryOptions<Input> = {},
): RegistryLogic<Input> {
  const settings = settingsFrom(options)
  const { store } = options
  if (store !== undefined && typeof store !== 'function') checkedStore(store)
  /** `getPersistedSnapshot` is not told whose snapshot it has, so an actor's empty context stands for the actor. */
  const actors = new WeakMap<object, { self: AnyActorRef; input: Input }>()

  const attach = (self: AnyActorRef, input: Input, firstNumber: number, run?: SavedRun): object => {
    const open = store && (() => (typeof store === 'function' ? store({ input }) : store))
    const runtime = serve(self, new Runtime(settings, options.clock ?? (self as RegistryActor).clock, open))
    runtime.firstNumber = firstNumber
    if (store) attachRun(self, runtime, run)
    const context = {}
    actors.set(context, { self, input })
    return context
  }

  const overrides: Partial<ActorLogic<RegistrySnapshot, RegistryEvent, Input>> = {
    getInitialSnapshot(scope, input) {
      const context = attach(scope.self, input, 0)
      return { ...registryLogic.getInitialSnapshot(scope, undefined), context }
    },
    start: ({ context }, { self }) =>
      bindLifetime(self, () => {
        // React can start an actor long after it stopped it.
        if (runtimeOf(self).started)
          attach(
            self,
            actors.get(context)!.input,
            admittedBy(runtimeOf(self)),
            runs.get(runtimeOf(self))?.saved,
          )
        const runtime = runtimeOf(self)
        // Here, because a store that cannot be opened is an error of this actor's.
        const { journal } = runtime
        if (journal) callSafely(settings.warn, 'restoring the unowned jobs', () => restoreUnowned(runtime))
        runs.get(runtime)?.start()
        runtime.started = true
        const turn = takeTurn(self)
        return () => turn.end(closeWithout(runtime))
      }),
    transition(snapshot, event, scope) {
      const { self } = scope
      const next = registryLogic.transition(snapshot, event, scope)
      // The machine itself is closing it, and so will claim no more jobs.
      if (event.type === 'close' && !runtimeOf(self).chart.isInTransition) closedByMachine.add(self)
      if (next.status !== 'active') afterUpdate(scope, () => endLifetime(self))
      // At once, so that an owner which is stopped in the same step finds the shutdown under way.
      if ((event.type as string) !== stopEventType)
        afterUpdate(scope, () => runtimeOf(self).chart.runEffects())
      return next
    },
    getPersistedSnapshot(snapshot, persistOptions) {
      const { self, input } = actors.get(snapshot.context)!
      const runtime = runtimeOf(self)
      const run = runs.get(runtime)?.saved
      const context = {
        admitted: admittedBy(runtime),
        ...(typeof store === 'function' && { input }),
        ...(run && { run }),
      }
      return { ...registryLogic.getPersistedSnapshot(snapshot, persistOptions), context }
    },
    restoreSnapshot(persisted, scope) {
      const { value, context: saved } = persisted as Persisted<Input>
      const context = attach(scope.self, saved.input as Input, saved.admitted, saved.run)
      if (value === 'draining') afterUpdate(scope, () => scope.self.send({ type: 'close' }))
      const anew = { ...persisted, value: value === 'closed' ? value : 'open', context: {} }
      return { ...registryLogic.restoreSnapshot(anew, scope), context }
    },
  }
  return overrideMethods<RegistryLogic<Input>>(registryLogic, overrides)
}

const closedByMachine = new WeakSet<AnyActorRef>()

/** A machine that is stopped or has crashed may be restored, so its persistent jobs go on. One that is over has no use for them. */
function attachRun(actor: AnyActorRef, runtime: Runtime, saved: SavedRun | undefined): void {
  const run = new Run(runtime, actor.system, saved)
  runs.set(runtime, run)
  runtime.beforeOwnersEnd = () => {
    if (isOverForGood(actor)) run.stopJobs('all', 'its machine has ended')
    else if (closedByMachine.has(actor)) run.stopJobs('unclaimed', 'its machine has ended')
  }
}

function serve(actor: AnyActorRef, runtime: Runtime): Runtime {
  runRegistryChart(runtime, actor as RegistryActor)
  registries.set(actor, createApi(runtime))
  return runtime
}

function admittedBy({ firstNumber, lastNumbers }: Runtime): number {
  return Math.max(firstNumber, ...lastNumbers.values())
}

/** Being stopped closes the registry too. A stopped actor takes no events, so one with no parent sees that through. */
function closeWithout(runtime: Runtime): Promise<void> {
  const { value } = runtime.chart.state
  if (value === 'closed') return runtime.closed
  const snapshot = registryLogic.resolveState({ value, context: {} })
  runRegistryChart(runtime, createActor(registryLogic, { snapshot }).start())
  runtime.chart.send({ type: 'close' })
  return runtime.closed
}

/** The private registries in one tree of actors count together, so that their jobs can be told apart. */
const privateNumbers = new WeakMap<AnyActorRef['system'], Map<string, number>>()

/** A registry below an actor, which disposes of it. */
export function openPrivateRegistry(parent: AnyActorRef, options: RegistryOptions): JobRegistry {
  const numbers = privateNumbers.get(parent.system) ?? new Map<string, number>()
  privateNumbers.set(parent.system, numbers)
  const settings = settingsFrom(options)
  const actor = createChild(parent, 'jobs', registryLogic)
  serve(actor, new Runtime(settings, actor.clock, undefined, numbers)).started = true
  return registries.get(actor.start())!
}

/** The registry's methods, for an actor made from `fromRegistry`. It returns the same object every time. */
export function registryOf(ref: RegistryRef | undefined): JobRegistry {
  if (!ref) {
    throw new JobError(
      'not-started',
      'there is no registry actor yet; check its id, and invoke it in a state above the one whose entry needs it',
    )
  }
  const registry = registries.get(ref)
  if (registry) return registry
  throw new JobError(
    'invalid-argument',
    'not a registry actor; pass the ref of an actor made from fromRegistry()',
  )
}
