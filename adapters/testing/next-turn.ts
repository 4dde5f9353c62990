// Taken now, so that a test's fake timers do not stop it. A browser has only the second.
const later = globalThis.setImmediate ?? globalThis.setTimeout

/** Resolves after all the promise callbacks that are due, and those that they lead to. */
export function nextTurn(): Promise<void> {
  return new Promise((resolve) => later(() => resolve()))
}
