import { hostFor, share, type ShareOptions } from '../control/share.js'

/** Shares a host's jobs, and for `--inspect` serves their page too. Neither keeps the process alive. */
export async function observerFor(page: boolean | undefined, options: ShareOptions = {}) {
  const host = hostFor(options)
  await share(host)
  const { inspect } = page ? await (await import('../inspector/start-inspector.js')).inspectHost(host) : host
  return inspect
}
