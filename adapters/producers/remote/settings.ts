// The options that both sides share. This file loads no peer, so the command line can check its flags with it.
import { isIP } from 'node:net'
import { passedOn, passing, string, whole } from '../../options/fields.js'
import { invalid, optional, schemaOf } from '../../options/schema.js'

/** Where hosts and workers meet. */
export interface ServerOptions {
  /** The Valkey or Redis server, as `redis://[user:password@]host[:port][/db]`. Use `rediss://` for TLS. */
  url: string
  /** The name of the queue: up to 100 letters, digits, dots, `-` and `_`. Default: `default`. */
  queue?: string | undefined
  /** The password, if the URL has none. */
  password?: string | undefined
}

export interface RemoteOptions extends ServerOptions {
  /** How long a worker, a host or the server may be disconnected before it counts as gone. Default: 15 s. */
  lostAfterMs?: number | undefined
  /**
   * How long one of them may be silent with its connection open, as when its machine sleeps. It is never less than
   * `lostAfterMs`. Default: 10 minutes.
   */
  maxPauseMs?: number | undefined
}

/** How long a side may be silent before it counts as gone. */
export type SilenceLimits = { lostAfterMs: number; maxPauseMs: number }

const isQueueName = (name: unknown) => typeof name === 'string' && /^[\w.-]{1,100}$/.test(name)
const silenceLimit = whole('1,000 to 86,400,000', 1000, 86_400_000)

export const serverFields = {
  url: passedOn,
  ...optional({ queue: passing('up to 100 letters, digits, dots, - and _', isQueueName), password: string }),
}

const schema = schemaOf<RemoteOptions>({
  ...serverFields,
  ...optional({ lostAfterMs: silenceLimit, maxPauseMs: silenceLimit }),
})

/** Fills in the defaults, also for a stored job that has no `maxPauseMs`. */
export function silenceLimitsFrom(options: Pick<RemoteOptions, keyof SilenceLimits> = {}): SilenceLimits {
  const { lostAfterMs = 15_000, maxPauseMs = 600_000 } = options
  return { lostAfterMs, maxPauseMs: Math.max(lostAfterMs, maxPauseMs) }
}

export type Settings = ReturnType<typeof settingsFrom>

export function settingsFrom(options: RemoteOptions) {
  schema.check(options)
  const { url, password, queue = 'default' } = options
  return { queue, limits: silenceLimitsFrom(options), connection: connectionFrom(url, password) }
}

function connectionFrom(url: string, password: string | undefined) {
  try {
    const text = url.trim().replace(/^valkey(?=s?:\/\/)/i, 'redis')
    const parts = new URL(text.includes('://') ? text : `redis://${text}`)
    const query = Object.fromEntries(
      [...parts.searchParams].map(([key, value]) => [key.toLowerCase(), value]),
    )
    const db = parts.pathname.replace(/^\/|\/$/g, '') || query['db'] || '0'
    // After a bare `#`, `?` or `/` in a password, its beginning would pass for the port.
    const isMisread = parts.hash !== '' || parts.search.includes('@') || !/^\d+$/.test(db)
    if (!/^rediss?:$/.test(parts.protocol) || !parts.hostname || isMisread) throw url
    const host = parts.hostname.replace(/^\[|\]$/g, '')
    const usesTls =
      parts.protocol === 'rediss:' || !/^(false|0|no|off)$/i.test(query['tls'] ?? query['ssl'] ?? 'no')
    // Other parameters are meant for other clients and are ignored, so none can turn off the certificate's check.
    return {
      host,
      port: Number(parts.port || 6379),
      db: Number(db),
      username: decodeURIComponent(parts.username) || query['username'] || '',
      password: decodeURIComponent(parts.password) || query['password'] || password || '',
      ...(/^[046]$/.test(query['family'] ?? '') && { family: Number(query['family']) }),
      // Node names the server in the handshake only if told to, and hosted servers route by that name.
      ...(usesTls && { tls: isIP(host) ? {} : { servername: host } }),
    }
  } catch {
    // The URL may hold a password, so the error has neither the URL nor a cause that quotes it.
    throw invalid(
      'server URL',
      'redis://[user:password@]host[:port][/db] or rediss://…, with the password percent-encoded',
    )
  }
}
