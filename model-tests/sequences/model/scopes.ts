/** The listeners and controllers of a scope and of those above it, outermost first. */
export function serving(scope, role) {
  if (!scope) return []
  const own = scope.entries.filter((entry) => entry.role === role)
  return [...serving(scope.parent, role), ...own].filter(isInForce)
}

export const scopeUnder = (parent) => ({ parent, entries: [] })

export const isInForce = (entry) => !entry.undone && !entry.scope.disposed

export function register(scope, role, value) {
  const entry = { scope, role, value }
  scope.entries.push(entry)
  return () => (entry.undone = true)
}
