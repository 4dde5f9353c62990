/** The model's tree of scopes, and the listeners and controllers that are registered in each. */
export function createScopes() {
  const registrations = []
  const root = {}

  function serving(scope, role) {
    if (!scope) return []
    const own = registrations.filter((entry) => entry.scope === scope && entry.role === role)
    return [...serving(scope.parent, role), ...own].filter(isInForce)
  }

  function registrar(scope) {
    const register = (role) => (value) => {
      const entry = { scope, role, value }
      registrations.push(entry)
      return () => (entry.undone = true)
    }
    return {
      onJobDone: register('done'),
      onJobsChanged: register('changed'),
      attachController: register('controller'),
    }
  }

  function createScope(parent) {
    const state = { parent: parent?.state ?? root }
    return { ...registrar(state), state, dispose: () => void (state.disposed = true) }
  }

  return { root, registrar, createScope, serving }
}

export function isInForce(entry) {
  return !entry.undone && !entry.scope.disposed
}
