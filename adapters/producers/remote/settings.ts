// The options that both sides share. This file loads no peer, so the command line can check its flags with it.
import { isIP } from 'node:net'
import { invalid } from '../../checks.js'

export interface ServerOptions {
  /** `redis://[user:password@]host[:port][/db]`, or `rediss://` for TLS. */
  url: string
  /** Hosts and workers meet on a queue of the same name. Default: `default`. */
  queue?: string | undefined
  /** For a URL that has none. */
  password?: string | undefined
}

export interface RemoteOptions extends ServerOptions {
  /** How long a worker, a host or the server may be silent before it counts as gone. Default: 15 s. */
  lostAfterMs?: number | undefined
}

export const defaultLostAfterMs = 15_000

export type Settings = ReturnType<typeof settingsFrom>

export function settingsFrom(options: RemoteOptions) {
  const { url, password, queue = 'default', lostAfterMs = defaultLostAfterMs } = options
  if (!/^[\w.-]{1,100}$/.test(queue)) throw invalid('queue', 'up to 100 letters, digits, dots, - and _')
  if (!(Number.isInteger(lostAfterMs) && lostAfterMs >= 1000 && lostAfterMs <= 86_400_000)) {
    throw invalid('lostAfterMs', `1,000 to 86,400,000, got ${lostAfterMs}`)
  }
  return { queue, lostAfterMs, connection: connectionFrom(url, password) }
}

function connectionFrom(url: string, password: string | undefined) {
  try {
    const text = url.trim().replace(/^valkey(?=s?:\/\/)/i, 'redis')
    const parts = new URL(text.includes('://') ? text : `redis://${text}`)
    // After a bare `#`, `?` or `/` in a password, its beginning would pass for the port.
    const rest = parts.pathname + parts.search + parts.hash
    if (!/^rediss?:$/.test(parts.protocol) || !parts.hostname || !/^\/?\d*$/.test(rest)) throw url
    const host = parts.hostname.replace(/^\[|\]$/g, '')
    return {
      host,
      port: Number(parts.port || 6379),
      db: Number(parts.pathname.slice(1)),
      username: decodeURIComponent(parts.username),
      password: decodeURIComponent(parts.password) || password || '',
      // Node names the server in the handshake only if told to, and hosted servers route by that name.
      ...(parts.protocol === 'rediss:' && { tls: isIP(host) ? {} : { servername: host } }),
    }
  } catch {
    // Neither the URL nor the cause, which may quote it.
    throw invalid(
      'server URL',
      'redis://[user:password@]host[:port][/db] or rediss://…, with the password percent-encoded',
    )
  }
}
