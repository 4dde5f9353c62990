import type { Redis } from 'ioredis'
import { messageOf } from '../../text/wording.js'
import { ioredis } from './peers.js'
import type { Settings } from './settings.js'

/** Errors that no retry can cure. */
export const refusals = /NOAUTH|WRONGPASS|NOPERM|ACL failure|user executing the script|DB index/

const reconnection = {
  maxRetriesPerRequest: null,
  retryStrategy: (attempt: number) => Math.min(50 * attempt, 500),
  // This timer keeps the process alive, even for a socket that has closed already.
  disconnectTimeout: 50,
}

/** The two sockets to the server, and what is known of it. They reconnect for ever. */
export class Connection {
  readonly client: Redis
  /** For subscriptions, by which the server also knows that this side is still there. */
  readonly listener: Redis
  /** The latest error, until the server is reached again. */
  lastError: unknown
  /** The server has closed or refused the connection, or has yet to accept one. A silent server is not down. */
  isDown = true
  /** This side is closing the socket to open another, which says nothing about the server. */
  #isRenewing = false
  #isClosed = false

  constructor(settings: Settings['connection']) {
    // After a failover the old server keeps its connections, and only a new one finds its successor.
    const reconnectOnError = (error: Error): boolean => {
      const isDemoted = error.message.includes('READONLY')
      if (isDemoted && this.listener.status === 'ready') this.listener.disconnect(true)
      return isDemoted
    }
    this.client = new ioredis.Redis({ ...settings, ...reconnection, reconnectOnError })
    this.listener = this.client.duplicate({ autoResubscribe: false }).on('error', () => {})
    this.client.on('ready', () => {
      this.lastError = undefined
      this.isDown = false
    })
    this.client.on('close', () => {
      this.isDown ||= !this.#isRenewing
      this.#isRenewing = false
    })
    this.client.on('error', (error: NodeJS.ErrnoException & { command?: { name: string } }) => {
      if (this.#isClosed) return
      this.lastError = error
      this.#isRenewing = error.code === 'ETIMEDOUT'
      // If the database is refused, ioredis would carry on in database 0.
      if (error.command?.name === 'select' && refusals.test(messageOf(error))) this.close()
    })
  }

  get isReady(): boolean {
    return this.client.status === 'ready'
  }

  get bytesRead(): number {
    return this.client.stream?.bytesRead ?? 0
  }

  /** Replaces a socket that may be dead, as when a laptop wakes on another network. Its commands are sent again. */
  renew(): void {
    if (!this.isReady) return
    this.#isRenewing = true
    this.client.disconnect(true)
  }

  close(): void {
    this.#isClosed = true
    this.client.disconnect()
    this.listener.disconnect()
  }
}
