// Node's `fetch` gives up after 300 s without headers, or without a piece of the body. A model can think for longer,
// and the AI SDK then pays for the request again. The provider calls `fetch`, so no option of ours reaches it, and the
// global dispatcher is the host's. What is left is the channel on which undici announces each request.
import { AsyncLocalStorage } from 'node:async_hooks'
import { subscribe } from 'node:diagnostics_channel'

const longestSilenceMs = 3_600_000

const asking = new AsyncLocalStorage<boolean>()

subscribe('undici:request:create', (message) => {
  if (!asking.getStore()) return
  const { request } = message as { request: { headersTimeout?: number; bodyTimeout?: number } }
  request.headersTimeout ??= longestSilenceMs
  request.bodyTimeout ??= longestSilenceMs
})

/** The requests that `work` makes may be silent for an hour. The host's other requests are left as they are. */
export function patiently<Result>(work: () => Result): Result {
  return asking.run(true, work)
}

/** For a call out of such work into the host's code. */
export function asTheHost(work: () => void): void {
  asking.run(false, work)
}
