import type { Entry, Listener, Role, Scope } from './types.js'

/** The listeners and controllers of a scope and of those above it, outermost first. */
export function serving(scope: Scope | undefined, role: Role): Entry[] {
  if (!scope) return []
  const own = scope.entries.filter((entry) => entry.role === role)
  return [...serving(scope.parent, role), ...own].filter(isInForce)
}

export const scopeUnder = (parent?: Scope): Scope => ({ parent, entries: [] })

export const isInForce = (entry: Entry) => !entry.undone && !entry.scope.disposed

export function register(scope: Scope, role: Role, listener?: Listener): () => void {
  const entry: Entry = { scope, role, listener }
  scope.entries.push(entry)
  return () => void (entry.undone = true)
}
