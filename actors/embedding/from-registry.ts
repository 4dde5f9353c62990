import type { ActorLogic, ActorRefFromLogic, AnyActorRef, SnapshotFrom } from 'xstate'
import type { JobRegistry, RegistryOptions } from '../../machines/contract/registry.js'
import { registryMachine, type RegistryEvent } from '../../machines/registry-machine.js'
import { contain } from '../contain.js'
import { JobError } from '../job-error.js'
import { faceOf } from '../registry/face.js'
import { restore, storedJobsOf } from '../registry/restore.js'
import { Runtime } from '../registry/runtime.js'
import { settingsFrom } from '../registry/settings.js'
import { disposeRegistry } from '../registry/teardown.js'
import { isOrphaned, onAncestorCrash, stopEventType } from '../xstate-internals.js'

type RegistrySnapshot = SnapshotFrom<typeof registryMachine>

export type RegistryLogic = ActorLogic<RegistrySnapshot, { type: 'close' }>
export type RegistryRef = ActorRefFromLogic<RegistryLogic>

const registries = new WeakMap<AnyActorRef, { runtime: Runtime; face: JobRegistry; unwatch?: () => void }>()

/**
 * The registry actor, to invoke or spawn. Its jobs are cancelled when its parent stops, finishes or crashes. To
 * await them, send it `close` and take its `onDone`. Restored from a snapshot, it has no jobs and reuses no id.
 */
export function fromRegistry(options: Omit<RegistryOptions, 'inspect'> = {}): RegistryLogic {
  const settings = settingsFrom(options)

  const attach = (self: AnyActorRef): Runtime => {
    const actor = self as Runtime['actor']
    const runtime = new Runtime(actor, settings, options.clock ?? actor.clock)
    registries.set(self, { runtime, face: faceOf(runtime) })
    return runtime
  }

  const overrides: Partial<ActorLogic<RegistrySnapshot, RegistryEvent>> = {
    getInitialSnapshot(scope) {
      attach(scope.self)
      return registryMachine.getInitialSnapshot(scope, undefined)
    },
    start(snapshot, { self }) {
      const registry = registries.get(self)!
      const { runtime } = registry
      const dispose = () => void disposeRegistry(runtime)
      runtime.started = true
      contain(settings.warn, 'restoring the unowned jobs', () =>
        restore(runtime, runtime.owners.unowned, storedJobsOf(runtime, undefined)),
      )
      if (snapshot.matches('open') && !isOrphaned(self)) registry.unwatch = onAncestorCrash(self, dispose)
      else dispose()
    },
    transition(snapshot, event, scope) {
      const type: string = event.type
      // A machine caches each event type that it sees, and every job's end is a new type.
      if (type.startsWith('xstate.done.actor.')) return snapshot
      // Being stopped closes the registry too, although nobody is left to await its jobs.
      const closing = type === stopEventType && registryMachine.transition(snapshot, { type: 'close' }, scope)
      const next = registryMachine.transition(closing || snapshot, event, scope)
      if (snapshot.value === 'open' && next.value !== 'open') {
        const { runtime, unwatch } = registries.get(scope.self)!
        unwatch?.()
        scope.defer(() => void disposeRegistry(runtime))
      }
      return next
    },
    restoreSnapshot(persisted, scope) {
      const snapshot = registryMachine.restoreSnapshot(persisted, scope)
      attach(scope.self).idFloor = snapshot.context.admitted
      return snapshot
    },
  }
  // Inheriting from the chart lets an inspector find its definition.
  return Object.assign(Object.create(registryMachine) as object, overrides) as RegistryLogic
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
