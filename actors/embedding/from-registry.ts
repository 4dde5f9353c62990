import {
  createActor,
  type ActorLogic,
  type ActorRefFromLogic,
  type AnyActorRef,
  type SnapshotFrom,
} from 'xstate'
import type { RegistryOptions } from '../../machines/contract/options.js'
import type { JobRegistry } from '../../machines/contract/registry.js'
import type { RegistryEvent, registryMachine } from '../../machines/registry-machine.js'
import { contain } from '../contain.js'
import { JobError } from '../job-error.js'
import { faceOf } from '../registry/face.js'
import { holderOfUnowned } from '../registry/owner-actor.js'
import { registryLogic, runRegistryChart } from '../registry/registry-actor.js'
import { restore, storedJobsOf } from '../registry/restore.js'
import { Runtime } from '../registry/runtime.js'
import { settingsFrom } from '../registry/settings.js'
import { cutLoose, isOrphaned, onAncestorCrash, stopEventType } from '../xstate-internals.js'

type RegistrySnapshot = SnapshotFrom<typeof registryMachine>

export type RegistryLogic = ActorLogic<RegistrySnapshot, { type: 'close' }>
export type RegistryRef = ActorRefFromLogic<RegistryLogic>

const registries = new WeakMap<AnyActorRef, { runtime: Runtime; face: JobRegistry; unwatch?: () => void }>()
const runtimes = new WeakMap<object, Runtime>()

/**
 * The registry actor, to invoke or spawn. Its jobs are cancelled when its parent stops, finishes or crashes. To
 * await them, send it `close` and take its `onDone`. Restored from a snapshot, it has no jobs and reuses no id.
 */
export function fromRegistry(options: Omit<RegistryOptions, 'inspect'> = {}): RegistryLogic {
  const settings = settingsFrom(options)

  const attach = (self: AnyActorRef): Runtime => {
    const actor = self as Runtime['chart']['actor']
    const runtime = new Runtime(settings, options.clock ?? actor.clock)
    runRegistryChart(runtime, actor)
    registries.set(self, { runtime, face: faceOf(runtime) })
    return runtime
  }

  const overrides: Partial<ActorLogic<RegistrySnapshot, RegistryEvent>> = {
    getInitialSnapshot(scope) {
      attach(scope.self)
      return tied(registryLogic.getInitialSnapshot(scope, undefined), scope.self)
    },
    start(_, { self }) {
      const registry = registries.get(self)!
      const { runtime, face } = registry
      runtime.started = true
      contain(settings.warn, 'restoring the unowned jobs', () => {
        const stored = storedJobsOf(runtime, undefined)
        if (stored.length > 0) restore(runtime, holderOfUnowned(runtime), stored)
      })
      if (isOrphaned(self)) void face.dispose()
      else registry.unwatch = onAncestorCrash(self, () => void face.dispose())
    },
    transition(snapshot, event, scope) {
      const { runtime, unwatch } = registries.get(scope.self)!
      const next = registryLogic.transition(snapshot, event, scope)
      if (next.status !== 'active' || !next.hasTag('admitting')) unwatch?.()
      // XState would tell an ancestor that has ended, and then warn about it.
      if (next.status === 'done' && isOrphaned(scope.self)) cutLoose(scope.self)
      const type: string = event.type
      // A parent's `close` comes with no interpreter on the stack.
      scope.defer(() => (type === stopEventType ? closeWithout(runtime, snapshot) : runtime.chart.run()))
      return next
    },
    // `admitted` is at least the highest number in any id.
    getPersistedSnapshot(snapshot, options) {
      const { firstNumber, lastNumbers } = runtimes.get(snapshot.context)!
      const admitted = Math.max(firstNumber, ...lastNumbers.values())
      return { ...registryLogic.getPersistedSnapshot(snapshot, options), context: { admitted } }
    },
    restoreSnapshot(persisted, scope) {
      const { value, context } = persisted as typeof persisted & {
        value: string
        context: { admitted: number }
      }
      attach(scope.self).firstNumber = context.admitted
      if (value === 'draining') scope.defer(() => scope.self.send({ type: 'close' }))
      const anew = { ...persisted, value: value === 'closed' ? value : 'open', context: {} }
      return tied(registryLogic.restoreSnapshot(anew, scope), scope.self)
    },
  }
  return Object.assign(Object.create(registryLogic) as object, overrides) as RegistryLogic
}

/** Being stopped closes the registry too. A stopped actor takes no events, so one with no parent sees that through. */
function closeWithout(runtime: Runtime, { value }: RegistrySnapshot): void {
  const snapshot = registryLogic.resolveState({ value, context: {} })
  runRegistryChart(runtime, createActor(registryLogic, { snapshot }).start())
  runtime.chart.send({ type: 'close' })
}

/** `getPersistedSnapshot` is not told whose snapshot it has, so the actor's empty context stands for the actor. */
function tied(snapshot: RegistrySnapshot, self: AnyActorRef): RegistrySnapshot {
  const context = {}
  runtimes.set(context, registries.get(self)!.runtime)
  return { ...snapshot, context }
}

/** The synchronous API of an actor made from `fromRegistry`. It is the same object every time. */
export function registryOf(ref: RegistryRef | undefined): JobRegistry {
  if (!ref) {
    throw new JobError(
      'not-started',
      'there is no registry actor yet; check its id, and invoke it in a state above the one whose entry needs it',
    )
  }
  const registry = registries.get(ref)
  if (registry) return registry.face
  throw new JobError(
    'invalid-argument',
    'not a registry actor; pass the ref of an actor made from fromRegistry()',
  )
}
