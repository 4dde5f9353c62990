import { setMaxListeners } from 'node:events'

/** Runs work under a signal that aborts with either of two, and aborts too when the work is over. */
export async function withEither<Result>(
  first: AbortSignal | undefined,
  second: AbortSignal | undefined,
  work: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  // Not `AbortSignal.any`, which in Node 20 leaks into a long-lived source.
  const either = new AbortController()
  setMaxListeners(0, either.signal)
  for (const source of [first, second]) source?.throwIfAborted()
  const abort = (event: Event): void => either.abort((event.target as AbortSignal).reason)
  for (const source of [first, second]) source?.addEventListener('abort', abort)
  try {
    return await work(either.signal)
  } finally {
    for (const source of [first, second]) source?.removeEventListener('abort', abort)
    either.abort()
  }
}
