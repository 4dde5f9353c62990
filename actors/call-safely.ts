import { describe } from '../machines/validation.js'

export type Warn = (message: string, cause?: unknown) => void

/** Runs user code so that a throw or a rejection, with any value, becomes a warning and has no other effect. */
export function callSafely(warn: Warn, what: string, call: () => unknown): void {
  try {
    const result = call()
    if (typeof result === 'object' && result !== null && 'then' in result) {
      Promise.resolve(result).catch((error: unknown) => warn(`${what} rejected: ${describe(error)}`, error))
    }
  } catch (error) {
    warn(`${what} threw: ${describe(error)}`, error)
  }
}

/** Does nothing. It stands in for a callback that is not needed, or for `warn` where an error cannot be reported. */
export function ignore(): void {}
