// XState stops a state's actors and starts those of the next state in one step, and awaits nothing. So that their jobs do
// not overlap, each actor that has jobs is noted at each of its ancestors until those jobs have gone.
import type { AnyActorRef, AnyMachineSnapshot, AnyStateNode } from 'xstate'
import { ancestorsOf, invokingState, isActive } from '../xstate/actor-tree.js'

/** One child of an actor, with the jobs that are at or below that child. */
interface Branch {
  /** Undefined for a child that was spawned. */
  readonly state: AnyStateNode | undefined
  readonly pending: Set<Promise<void>>
}

const branchesOf = new WeakMap<AnyActorRef, Map<AnyActorRef, Branch>>()

export interface Turn {
  /** Set while the jobs of a state that was left are still there. */
  readonly ahead: Promise<unknown> | undefined
  /** The actor has ended, and its jobs have gone or will have when the promise resolves. */
  end(gone: Promise<unknown> | undefined): void
}

export function takeTurn(actor: AnyActorRef): Turn {
  let resolve!: () => void
  const allGone = new Promise<void>((resolver) => (resolve = resolver))
  const earlier: Promise<void>[] = []
  const removals: (() => void)[] = []
  const line = [actor, ...ancestorsOf(actor)]
  for (const [depth, parent] of line.entries()) {
    // The actor is noted under itself too, for `waitForJobs`.
    const child = line[depth - 1] ?? actor
    const branches = branchesOf.get(parent) ?? new Map<AnyActorRef, Branch>()
    const mine = branches.get(child) ?? { state: invokingState(parent, child), pending: new Set() }
    for (const [other, theirs] of depth > 0 ? branches : []) {
      if (other !== child && other !== parent && isReplaced(parent, [other, theirs], [child, mine]))
        earlier.push(...theirs.pending)
    }
    branchesOf.set(parent, branches.set(child, mine))
    mine.pending.add(allGone)
    removals.push(() => mine.pending.delete(allGone) && mine.pending.size === 0 && branches.delete(child))
  }
  const leave = (): void => {
    for (const remove of removals) remove()
    resolve()
  }
  const ahead = earlier.length > 0 ? Promise.all(earlier) : undefined
  return { ahead, end: (gone) => (gone ? void gone.then(leave) : leave()) }
}

/** Whether the first child has been stopped, and the second stands in its place. Parallel regions do not wait for each other. */
function isReplaced(
  parent: AnyActorRef,
  [old, { state: left }]: [AnyActorRef, Branch],
  [next, { state: entered }]: [AnyActorRef, Branch],
): boolean {
  if (!left || !entered) return old.id === next.id && !isActive(old)
  if ((parent.getSnapshot() as AnyMachineSnapshot).children[old.id] === old) return false
  const fork = left.path.findIndex((key, depth) => depth < entered.path.length && key !== entered.path[depth])
  if (fork < 0) return true
  return (
    left.path.slice(0, fork).reduce((state, key) => state.states[key]!, left.machine.root).type !== 'parallel'
  )
}

/**
 * Resolves once the jobs that the actor and its descendants have invoked are gone, with all their processes. XState awaits
 * no child that it stops, so call this after a machine has finished or been stopped. It does not wait for persistent jobs
 * that run on for the next host.
 */
export async function waitForJobs(actor: AnyActorRef): Promise<void> {
  const branches = branchesOf.get(actor)
  while (branches?.size) await Promise.all([...branches.values()].flatMap(({ pending }) => [...pending]))
}
