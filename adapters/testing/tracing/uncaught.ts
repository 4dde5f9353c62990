import type { Context } from './context.js'

type Emit = (this: unknown, event: string, ...given: unknown[]) => boolean

/**
 * Keeps the work's uncaught errors from the process's listeners, among them the test runner's, and lets all others
 * through. `blame` gives the context of a promise, or else of the code that threw. Gives the function that undoes it.
 */
export function catchUncaught(blame: (promise?: object) => Context | undefined): () => void {
  let active = true
  const guard = (emit: Emit): Emit =>
    function (event, ...given) {
      const isRejection = event === 'unhandledRejection'
      const isError = isRejection || event === 'uncaughtException' || event === 'uncaughtExceptionMonitor'
      const context = active && isError && blame(isRejection ? (given[1] as object) : undefined)
      if (!context) return emit.call(this, event, ...given)
      context.witness.threw(given[0], isRejection ? 'rejection' : 'exception', context.origin)
      return true
    }
  // An accessor, because signal-exit, which execa uses, replaces `emit` with a function that skips later wrappers.
  let inner = Reflect.get(process, 'emit') as Emit
  let outer = guard(inner)
  const before = Object.getOwnPropertyDescriptor(process, 'emit')
  const original = inner
  Object.defineProperty(process, 'emit', {
    configurable: true,
    get: () => outer,
    set(emit: Emit) {
      inner = emit
      outer = guard(emit)
    },
  })
  return () => {
    active = false
    Reflect.deleteProperty(process, 'emit')
    if (before) Object.defineProperty(process, 'emit', before)
    if (inner !== original) Reflect.set(process, 'emit', inner)
  }
}
