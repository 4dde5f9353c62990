import type { AnyActorRef, AnyActorScope } from 'xstate'
import type { JobRegistry } from '../../machines/contract/registry.js'
import { internalsOf } from '../registry-api.js'
import { enclosingRegistry } from './enclosure.js'
import { registryOf, type RegistryRef } from './from-registry.js'

type Found = JobRegistry | RegistryRef | undefined

/** A registry, a registry actor, or a function that finds one when the actor starts. */
export type RegistrySource<Input = unknown> =
  JobRegistry | RegistryRef | ((args: { input: Input; system: AnyActorScope['system'] }) => Found)

/** Inside an `actorJob`, that job's registry is given as the job sees it, so that new owners are the job's own. */
export function resolveRegistry<Input>(source: RegistrySource<Input>, input: Input, actor: AnyActorRef) {
  const found = typeof source === 'function' ? source({ input, system: actor.system }) : source
  const jobs = found && 'createOwner' in found ? found : registryOf(found)
  const enclosing = enclosingRegistry(actor)
  return enclosing && internalsOf(enclosing).runtime === internalsOf(jobs).runtime ? enclosing : jobs
}
