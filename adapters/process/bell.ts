// A socket by which a keeper wakes whoever follows it: a byte when there is news, and the end of the stream when it dies.
import { closeSync, existsSync, openSync } from 'node:fs'
import { connect, createServer, type Socket } from 'node:net'
import { basename, dirname } from 'node:path'

/** News that comes closer together than this shares a ring. */
const gatherMs = 20
/** What a socket's address holds on macOS, and a little less than on Linux. */
const longestPathBytes = 103

/** For the keeper. Gives the function that rings. If the socket cannot be made, nobody hears, and hosts poll. */
export function hangBell(path: string): () => void {
  const listeners = new Set<Socket>()
  let timer: NodeJS.Timeout | undefined
  createServer((socket) => {
    listeners.add(socket)
    socket.on('error', () => {}).on('close', () => listeners.delete(socket))
    socket.resume().write('!')
  })
    .on('error', () => {})
    .listen(path)
  const ring = (): void => {
    timer = undefined
    // One that is frozen has a ring waiting already.
    for (const socket of listeners) if (socket.writableLength === 0) socket.write('!')
  }
  return () => void (timer ??= setTimeout(ring, gatherMs))
}

/** For a host. */
export class BellListener {
  /** While this holds, `onRing` is called for all news, and when it stops holding. */
  isHeard = false
  #socket: Socket | undefined

  constructor(
    readonly path: string,
    readonly onRing: () => void,
  ) {}

  /** Tries to reach the bell, which a keeper that is still starting, or of an earlier version, does not have. */
  listen(): void {
    if (this.#socket || !existsSync(this.path)) return
    const socket = (this.#socket = connectTo(this.path))
    socket.on('error', () => {})
    socket.on('data', () => {
      this.isHeard = true
      this.onRing()
    })
    socket.on('close', () => {
      const { isHeard } = this
      this.close()
      if (isHeard) this.onRing()
    })
  }

  close(): void {
    this.isHeard = false
    this.#socket?.removeAllListeners('close').destroy()
    this.#socket = undefined
  }
}

/** A path that is too long goes by way of its folder's descriptor, which only Linux can do. */
function connectTo(path: string): Socket {
  if (Buffer.byteLength(path) <= longestPathBytes) return connect(path)
  const fd = openSync(dirname(path), 'r')
  try {
    return connect(`/proc/self/fd/${fd}/${basename(path)}`)
  } finally {
    closeSync(fd)
  }
}
