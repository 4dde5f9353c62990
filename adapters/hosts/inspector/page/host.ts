const pauseMs = 300
const patienceMs = 5000

/** One of the requests in wire.ts. An answer with no content is undefined, and a refusal throws its text. */
export async function ask<Answer>(path: string, method = 'GET'): Promise<Answer | undefined> {
  const response = await fetch(path, { method, signal: AbortSignal.timeout(patienceMs) })
  if (!response.ok) throw new Error(await response.text())
  return response.status === 204 ? undefined : ((await response.json()) as Answer)
}

/** Runs one round at a time until the function that it returns is called. A round that fails is tried again. */
export function poll(round: (signal: AbortSignal) => Promise<void>, onFailure?: () => void): () => void {
  const controller = new AbortController()
  const { signal } = controller
  const run = async (): Promise<void> => {
    while (!signal.aborted) {
      await round(signal).catch(() => signal.aborted || onFailure?.())
      await new Promise((resolve) => setTimeout(resolve, pauseMs))
    }
  }
  void run()
  return () => controller.abort()
}
