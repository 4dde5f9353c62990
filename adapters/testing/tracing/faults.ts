import { setImmediate } from 'node:timers'
import { runFor } from './context.js'
import type { Witness } from './resource.js'

/** Node reports a failure in a later turn, so the work has until then to listen for it. */
export function failSoon(witness: Witness, fail: () => void): void {
  runFor(witness, () => setImmediate(fail))
}

export function systemError(syscall: string, code: string): Error {
  return Object.assign(new Error(`${syscall} ${code}`), { code, syscall })
}
