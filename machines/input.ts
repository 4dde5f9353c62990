import type { EventObject } from 'xstate'

/**
 * An `assign` function for a chart's entry, which copies the actor's input into its context. A `context` function would
 * do the same, but XState's development build warns whenever one runs inside a user's action, where jobs often start.
 */
export function copyInput<Context>({ event }: { context: Context; event: EventObject }): Partial<Context> {
  return (event as { input?: Partial<Context> }).input ?? {}
}
