/** How long the agent waits for a tool, a plugin or a store that does not end when it should. */
export const abandonAfterMs = 10_000

/** The work's result, or else a rejection as soon as the signal aborts. */
export function unlessAborted<Result>(
  signal: AbortSignal,
  work: Result | PromiseLike<Result>,
): Promise<Result> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason)
    if (signal.aborted) abort()
    signal.addEventListener('abort', abort)
    void Promise.resolve(work)
      .then(resolve, reject)
      .finally(() => signal.removeEventListener('abort', abort))
  })
}
