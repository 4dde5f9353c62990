// Whose work is running now. This is AsyncLocalStorage's idea, but it can also be asked of a promise that was
// rejected, and be handed from a server to the connections that it accepts.
import { AsyncResource, executionAsyncResource } from 'node:async_hooks'
import { Origin } from './origin.js'
import type { Witness } from './resource.js'

export interface Context {
  readonly witness: Witness
  readonly origin: Origin | undefined
}

/** Stacks lead from Node's callbacks back to the author's line. Busy work makes too many to take them all. */
const stacksPerRun = 1000

const contexts = new WeakMap<object, Context>()
const stacksTaken = new WeakMap<Witness, number>()

export function contextOf(asyncResource: object = executionAsyncResource()): Context | undefined {
  return contexts.get(asyncResource)
}

/** Whatever `action` sets in motion is reported to `witness`. */
export function runFor<Result>(witness: Witness, action: () => Result): Result {
  const scope = new AsyncResource('checkProducer')
  contexts.set(scope, { witness, origin: undefined })
  return scope.runInAsyncScope(action)
}

export function handDown(context: Context | undefined, asyncResource: object): void {
  if (!context) return void contexts.delete(asyncResource)
  const taken = stacksTaken.get(context.witness) ?? 0
  stacksTaken.set(context.witness, taken + 1)
  contexts.set(asyncResource, taken < stacksPerRun ? here(context) : context)
}

export interface Opening extends Context {
  readonly origin: Origin
}

/** The context, with the stack of this call. */
export function here({ witness, origin }: Context): Opening {
  return { witness, origin: new Origin(origin) }
}
