import type { AnyActorScope } from 'xstate'
import type { JobRegistry } from '../../machines/contract/registry.js'
import { registryOf, type RegistryRef } from './from-registry.js'

type Found = JobRegistry | RegistryRef | undefined

/** A registry, a registry actor, or a function that finds one when the actor starts. */
export type RegistrySource<Input> =
  JobRegistry | RegistryRef | ((args: { input: Input; system: AnyActorScope['system'] }) => Found)

export function resolveRegistry<Input>(
  source: RegistrySource<Input>,
  input: Input,
  { system }: AnyActorScope,
): JobRegistry {
  const found = typeof source === 'function' ? source({ input, system }) : source
  return found && 'createOwner' in found ? found : registryOf(found)
}
