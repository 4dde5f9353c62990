import type { AnyActorRef } from 'xstate'
import { jobMachine, noticesMachine, ownerMachine, registryMachine } from '../../../actors/index.js'
import { machineOf, parentOf } from '../../../actors/internal.js'

export const charts = {
  job: jobMachine,
  owner: ownerMachine,
  registry: registryMachine,
  notices: noticesMachine,
}

const namesByConfig = new Map<unknown, keyof typeof charts>(
  Object.entries(charts).map(([name, { config }]) => [config, name as keyof typeof charts]),
)

/** Which of our charts the actor runs, if any. */
export function chartOf(actor: AnyActorRef): keyof typeof charts | undefined {
  return namesByConfig.get(machineOf(actor)?.config)
}

/** A job's own actor is. Its mirror, below the actor that started it, is not. */
export function isBelowOwner(actor: AnyActorRef): boolean {
  const parent = parentOf(actor)
  return parent !== undefined && chartOf(parent) === 'owner'
}

/** The nearest registry above the actor. */
export function registryAbove(actor: AnyActorRef): AnyActorRef | undefined {
  const parent = parentOf(actor)
  return !parent || chartOf(parent) === 'registry' ? parent : registryAbove(parent)
}

/** The job whose own job this actor is. */
export function jobAbove(actor: AnyActorRef): AnyActorRef | undefined {
  const parent = parentOf(actor)
  if (parent && chartOf(parent) === 'owner') return jobAbove(parent)
  return parent && chartOf(parent) === 'job' ? parent : undefined
}
