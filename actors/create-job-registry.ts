import { createActor, type InspectionEvent } from 'xstate'
import type { RegistryOptions } from '../machines/contract/options.js'
import type { JobRegistry } from '../machines/contract/registry.js'
import { callSafely } from './call-safely.js'
import { fromRegistry, registryOf } from './embedding/from-registry.js'
import { settingsFrom } from './state/settings.js'

/** Creates a registry, which starts jobs, keeps their records and stops them. An idle one lets the process exit. */
export function createJobRegistry(options: RegistryOptions = {}): JobRegistry {
  const { inspect } = options
  const { warn } = settingsFrom(options)
  // An observer that throws inside XState would keep the actor that it was watching from taking any more events.
  const observer = (event: InspectionEvent): void =>
    callSafely(warn, 'the inspector', () =>
      typeof inspect === 'function' ? inspect(event) : inspect?.next?.(event),
    )
  const actor = createActor(fromRegistry(options), { id: 'jobs', ...(inspect && { inspect: observer }) })
  return registryOf(actor.start())
}
