import { hostFor, share, type ShareOptions } from '../control/share.js'
import type { OwnHost } from '../control/own-host.js'

/** Shares a host's jobs, and for `--inspect` serves their page too. Neither keeps the process alive. */
export async function observerFor(page: boolean | undefined, options: ShareOptions = {}) {
  return observe(hostFor(options), page)
}

export async function observe(host: OwnHost, page: boolean | undefined) {
  await share(host)
  const { inspect } = page ? await (await import('../inspector/start-inspector.js')).inspectHost(host) : host
  return inspect
}
