export interface ProcessEntry {
  pid: number
  name: string
  parent: number
  group: number
  session: number
  /** Tells this process from a later one with the same pid. */
  identity: string
  /** The tag of the job that it belongs to, if it carries one. */
  tag: number | undefined
  /** With that of the children which it has waited for, where the system tells. */
  cpuMs: number
  memoryBytes: number
  /** Such a shell ignores SIGTERM, and leaves at SIGHUP. */
  isInteractiveShell?: boolean
}

/** The live processes, or undefined if they cannot be listed. */
export type Scan = readonly ProcessEntry[] | undefined

/** A job's first process. None of its others is older. */
export interface Origin {
  readonly leader: number
  /** By `performance.now()`, and no later than the leader's start. */
  readonly startedAt: number
}

/** A login shell has a dash before its name. */
export const isShell = (name: string): boolean => /^-?(?:ba|da|z|k|fi|a)?sh$/.test(name)
