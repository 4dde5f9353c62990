// The logs on disk of this process's finished jobs, which give way when a newer one needs room.
import { statSync } from 'node:fs'
import { dirname } from 'node:path'

export interface OldLog {
  /** Its job's owner has been told of the ending. */
  readonly reported: boolean
  /** The disk that it is on. */
  readonly device: number
  /** Gives up all but its beginning and its end. */
  giveWay(reason: string): void
}

/** In the order in which their jobs finished. A log leaves when it gives way, and must be taken out if it goes before. */
export const oldLogs = new Set<OldLog>()

/** The first to give way: reported ones before the others, and the oldest of them. */
export function firstToGo<Log extends Pick<OldLog, 'reported'>>(logs: Log[]): Log | undefined {
  return logs.find((log) => log.reported) ?? logs[0]
}

/** Has one of the logs that would help give way. Says whether there was one. */
export function makeRoom(wouldHelp: (log: OldLog) => boolean, reason: string): boolean {
  const log = firstToGo([...oldLogs].filter(wouldHelp))
  if (!log) return false
  oldLogs.delete(log)
  log.giveWay(reason)
  return true
}

export function makeRoomOnDisk(path: string): boolean {
  const device = deviceOf(path)
  return makeRoom((log) => log.device === device, 'removed to make room on a full disk')
}

export function reasonAtBound(maxTotalLogBytes: number): string {
  return `removed to make room for newer output (maxTotalLogBytes: ${maxTotalLogBytes})`
}

/** Repeats a write that finds the disk full, for as long as old logs on that disk can give way. */
export function withRoom<Result>(path: string, write: () => Result): Result {
  for (;;) {
    try {
      return write()
    } catch (error) {
      if (!isDiskFull(error) || !makeRoomOnDisk(path)) throw error
    }
  }
}

export function isDiskFull(error: unknown): boolean {
  const { code = '' } = error as NodeJS.ErrnoException
  // The last is what SQLite says when it has no room for the index of its write-ahead log.
  return ['ENOSPC', 'EDQUOT', 'SQLITE_FULL', 'SQLITE_IOERR_SHMSIZE'].includes(code)
}

/** The disk that a path is on, or would be on. */
export function deviceOf(path: string): number {
  return statSync(path, { throwIfNoEntry: false })?.dev ?? deviceOf(dirname(path))
}
