// What lets a restored machine recognise the jobs and the owners that an earlier host made for it.
import type { AnyActorRef, AnyMachineSnapshot } from 'xstate'
import { neverStarted } from '../../machines/contract/job.js'
import type { JobDeclaration } from '../../machines/contract/producer.js'
import type { StoredInvocation } from '../../machines/contract/store.js'
import type { JobRecord } from '../state/records.js'
import type { Runtime } from '../state/runtime.js'
import { ancestorsOf, placeOf } from '../xstate/actor-tree.js'
import { parentOf } from '../xstate/unpublished.js'
import { enclosingRegistry } from './enclosure.js'
import { runs, type Run } from './run.js'

/** The run that an actor is part of. The jobs of an `actorJob` are not, as they end with that job. */
export function runOf(runtime: Runtime, actor: AnyActorRef): Run | undefined {
  const run = runs.get(runtime)
  return run?.system === actor.system && !enclosingRegistry(actor) ? run : undefined
}

export interface Identity {
  /** The job among these that was started for the same purpose, if this machine has yet to have it. */
  claim(jobs: JobRecord[]): JobRecord | undefined
  forNewJob(): StoredInvocation
}

/** The keys of the jobs that each machine has had. To come to one of them again is a retry, which runs anew. */
const followedKeys = new WeakMap<AnyActorRef['system'], Set<string>>()

export function noteFollowed({ system }: AnyActorRef, { invocation }: JobRecord): void {
  if (invocation && !invocation.serial)
    followedKeys.set(system, (followedKeys.get(system) ?? new Set()).add(invocation.key))
}

/** Undefined if the job could not be recognised later, for want of a key and a run. It throws if another host has the run. */
export function identify(
  runtime: Runtime,
  actor: AnyActorRef,
  job: JobDeclaration,
  name: string,
  given: string | undefined,
): Identity | undefined {
  if (given !== undefined) {
    const key = JSON.stringify([given, name])
    const isRetry = followedKeys.get(actor.system)?.has(key)
    const isOurs = (each: JobRecord) => each.invocation?.key === key && !neverStarted(each.snapshot())
    return { claim: (jobs) => (isRetry ? undefined : jobs.findLast(isOurs)), forNewJob: () => ({ key }) }
  }
  const run = runOf(runtime, actor)
  if (!run) return undefined
  run.takeOver()
  // A label may be long or secret, so only its hash is stored.
  const what = `${pathOf(actor) ?? placeOf(actor).split(':')[0]} ${hashOf(JSON.stringify([name, job?.kind, job?.label]))}`
  return { claim: (jobs) => run.claim(jobs, what), forNewJob: () => run.invocationOf(what) }
}

const processMark = Math.random().toString(36).slice(2, 10)
let ownerCount = 0

/** The same after a restart if there is a key or a run. Otherwise it is unique, or two machines would share their jobs. */
export function ownerIdFor(runtime: Runtime, actor: AnyActorRef, key: string | undefined): string {
  if (key !== undefined) return `${key} (key)`
  const [run, path] = [runOf(runtime, actor), pathOf(actor)]
  return run && path ? run.ownerIdFor(path) : `${placeOf(actor)} (x:${ownerCount++} ${processMark})`
}

export function isGeneratedId(ownerId: string | undefined): ownerId is string {
  return / \((?:key|run \w+|x:\d+ \w*)\)$/.test(ownerId ?? '')
}

/** The ids from the root's child down to the actor. Undefined if one of them may not be unique, or the same after a restart. */
function pathOf(actor: AnyActorRef): string | undefined {
  const line = [actor, ...ancestorsOf(actor)].slice(0, -1).reverse()
  const isNamed = (child: AnyActorRef) =>
    child.id !== child.sessionId &&
    (parentOf(child)!.getSnapshot() as Partial<AnyMachineSnapshot>).children?.[child.id] === child
  return line.every(isNamed) ? line.map(({ id }) => id).join('/') : undefined
}

/** FNV-1a, of 64 bits. */
function hashOf(text: string): string {
  let hash = 0xcbf29ce484222325n
  for (const character of text)
    hash = BigInt.asUintN(64, (hash ^ BigInt(character.codePointAt(0)!)) * 0x100000001b3n)
  return hash.toString(36)
}
