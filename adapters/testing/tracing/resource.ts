import type { Origin } from './origin.js'

export type ResourceKind =
  'timer' | 'socket' | 'server' | 'request' | 'file' | 'watcher' | 'worker' | 'process'

/** Something that the work opened. */
export interface Resource {
  readonly kind: ResourceKind
  readonly origin: Origin
  /** Such as `a timer of 200 ms`. */
  describe(): string
  isOpen(): boolean
  close(): void
  /** It may be closing already, which takes I/O that no caller can wait for. */
  mayBeClosing?(): boolean
  /** It does not keep the process alive, as is the way of pools and other things that jobs share. */
  isBackground?(): boolean
  /** It is not the work's to close: a pool has it, or it is a library's own housekeeping. */
  isForeign?(): boolean
  /** It was never stopped, and came to its end by itself. */
  ranOut?(): boolean
  /** Node is about to call its callback. */
  onCallback?(): void
}

/** A resource that the work waited for, and how that ended. Two runs that did the same have equal `how`s. */
export interface Wait {
  resource: Resource
  how: string
  tookMs: number
}

/** Where the tracer reports what one run's work does. */
export interface Witness {
  opened(resource: Resource): void
  waited(resource: Resource, how: string, tookMs?: number): void
  signalled(): void
  /** One of its callbacks is about to run. */
  woke(): void
  threw(error: unknown, as: 'exception' | 'rejection', origin: Origin | undefined): void
}

/** What makes two resources the same one, in different runs. */
export function siteOf({ kind, origin }: Resource): string {
  return `${kind} ${origin.place}`
}

export function inFull(resource: Resource): string {
  const { place } = resource.origin
  return place ? `${resource.describe()}, opened at ${place}` : resource.describe()
}
