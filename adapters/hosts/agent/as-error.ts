import { inspect } from 'node:util'

/** A tool may throw anything, and an error within a stream comes as the JSON that the server sent. */
export function asError(cause: unknown): Error {
  if (cause instanceof Error) return cause
  const { message = cause } = Object(cause) as { message?: unknown }
  return new Error(typeof message === 'string' ? message : inspect(cause), { cause })
}
