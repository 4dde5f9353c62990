// Sockets, servers and watchers, as async_hooks shows them: by the native handle under each.
import type { Socket } from 'node:net'
import type { Opening } from './context.js'
import { failSoon, systemError } from './faults.js'
import type { Resource, ResourceKind } from './resource.js'
import { spyOn } from './spy.js'

export interface Handle {
  close(): void
  hasRef(): boolean
  bytesRead?: number
  bytesWritten?: number
}

type Wrapper = Partial<Socket> & { close?: () => void; stop?: () => void }

export const handleTypes: Record<string, [ResourceKind, string] | undefined> = {
  TCPWRAP: ['socket', 'a socket'],
  PIPEWRAP: ['socket', 'a local socket, or a pipe to a process'],
  UDPWRAP: ['socket', 'a UDP socket'],
  TCPSERVERWRAP: ['server', 'a server'],
  PIPESERVERWRAP: ['server', 'a server'],
  FSEVENTWRAP: ['watcher', 'a file watcher'],
  STATWATCHER: ['watcher', 'a file watcher'],
}

/** An HTTP agent lends a socket to one request after another. It counts against the latest. */
const holders = new WeakMap<Handle, Resource>()

export function letGo(handle: Handle): void {
  holders.delete(handle)
}

export function handleResource(type: string, handle: Handle, { witness, origin }: Opening): Resource {
  const [kind, words] = handleTypes[type]!
  const isOpen = () => holders.get(handle) === resource
  // A pipe to a child or a FIFO has no connection to lose.
  let isConnection = type === 'TCPWRAP'
  if (type === 'PIPEWRAP') spyOn(handle, 'connect', () => (isConnection = true))
  const resource: Resource = {
    kind,
    origin,
    describe: () => words,
    isOpen,
    close() {
      const wrapper = wrapperOf(handle) ?? (handle as Wrapper)
      const close: (() => unknown) | undefined = wrapper.destroy ?? wrapper.close ?? wrapper.stop
      close?.call(wrapper)
    },
    mayBeClosing() {
      if (kind !== 'socket') return false
      const { writableEnded, readableEnded, destroyed } = wrapperOf(handle) ?? {}
      // A child's pipes close after its exit, and an agent takes a socket back after the response.
      return (
        Boolean(writableEnded || readableEnded || destroyed) ||
        origin.isWithin(/^node:(child_process|_http_agent)/)
      )
    },
    isBackground: () => !handle.hasRef(),
    isForeign: () => origin.isWithin(handle.hasRef() ? /undici/ : /undici|^node:_http_agent/),
    isIncidental: () => !isConnection,
    faults: () => (isConnection ? ['reset'] : []),
    fail: () =>
      failSoon(witness, () => {
        const socket = isOpen() ? wrapperOf(handle) : undefined
        socket?.destroy?.(
          socket.connecting ? systemError('connect', 'ECONNREFUSED') : systemError('read', 'ECONNRESET'),
        )
      }),
  }
  holders.set(handle, resource)
  spyOn(handle, 'close', () => {
    if (!isOpen()) return
    const { bytesRead, bytesWritten } = handle
    if (bytesRead) witness.waited(resource, `${bytesRead} in, ${bytesWritten} out`)
    letGo(handle)
  })
  return resource
}

/** The `Socket`, `Server` or `FSWatcher` that the work holds. */
function wrapperOf(handle: Handle): Wrapper | undefined {
  const key = Object.getOwnPropertySymbols(handle).find(({ description }) => description === 'owner_symbol')
  return key && (Reflect.get(handle, key) as Wrapper)
}
