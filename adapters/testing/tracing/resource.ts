import type { Origin } from './origin.js'

export type ResourceKind =
  'timer' | 'socket' | 'server' | 'request' | 'file' | 'watcher' | 'worker' | 'process'

/** The ways in which the kit makes things fail. Node can do each of them to any such thing. */
export const faults = {
  crash: { words: 'throws an error', advice: "Listen for the worker's error event" },
  spawn: {
    words: 'cannot be started (ENOENT)',
    advice: "Listen for the child's error event, after which no exit comes",
  },
  stdin: {
    words: 'closes its input early (EPIPE)',
    advice: "Listen for the error event of the child's stdin",
  },
  reset: { words: 'loses its connection', advice: 'Handle its error' },
  open: {
    words: 'cannot be opened (EMFILE)',
    advice: "Listen for the stream's error event, or use pipeline()",
  },
} as const

export type Fault = keyof typeof faults

/** Counts of what the work has done. */
export interface Activity {
  /** Things opened other than timers, and messages sent. */
  deeds: number
  /** Sent to processes. */
  signals: number
  timers: number
  callbacks: number
}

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
  readonly repeats?: boolean
  /** It only gets a result, and changes nothing. */
  readonly onlyReads?: boolean
  /** It is not waited for in its own right. */
  isIncidental?(): boolean
  /** Keeps a timer from firing until the result is called. The work can still clear it. */
  hold?(): () => void
  /** How it could have failed, given the use that was made of it. */
  faults?(): Fault[]
  /** To be called as it is opened. */
  fail?(how: Fault): void
}

/** Where the tracer reports what one run's work does. */
export interface Witness {
  opened(resource: Resource): void
  /** It came to an end of its own. Two that did the same have an equal `course`. */
  waited(resource: Resource, course: string): void
  did(what: keyof Activity): void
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
