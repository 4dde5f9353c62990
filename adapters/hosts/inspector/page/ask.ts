const patienceMs = 5000
const retryMs = 500

/** The server's own answer that it will not do something. */
export class Refusal extends Error {}

interface Asking {
  /** Makes it a POST. */
  body?: string
  signal?: AbortSignal | undefined
  waitMs?: number
}

/** One of the requests in the two wire.ts. */
export async function ask<Answer>(path: string, { body, signal, waitMs = patienceMs }: Asking = {}) {
  const response = await fetch(path, {
    ...(body !== undefined && { method: 'POST', body }),
    signal: AbortSignal.any([AbortSignal.timeout(waitMs), ...(signal ? [signal] : [])]),
  })
  if (response.status === 502) throw new Error(await response.text())
  if (!response.ok) throw new Refusal(await response.text())
  return (response.status === 204 ? undefined : await response.json()) as Answer
}

/** Runs one round at a time, until the function that it returns is called. A round gives the pause after it, in ms. */
export function poll(
  round: (signal: AbortSignal) => Promise<number>,
  onFailure?: (error: Error) => void,
): () => void {
  const controller = new AbortController()
  const { signal } = controller
  const run = async (): Promise<void> => {
    while (!signal.aborted) {
      const pauseMs = await round(signal).catch((error: Error) => {
        if (!signal.aborted) onFailure?.(error)
        return retryMs
      })
      if (pauseMs > 0) await new Promise((resolve) => setTimeout(resolve, pauseMs))
    }
  }
  void run()
  return () => controller.abort()
}
