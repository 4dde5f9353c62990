// Room on the disk that is taken beforehand, so that a full disk stops neither the opening of the database nor the
// record of what has become of a job. Output never gets any of it.
import { randomBytes } from 'node:crypto'
import { appendFileSync, existsSync, statSync, truncateSync } from 'node:fs'
import { join } from 'node:path'
import { isDiskFull } from '../../disk/old-logs.js'
import { attempt } from '../../flow/attempt.js'

const reservedBytes = 512 * 1024
/** It is given up a little at a time, since whatever filled the disk may take what is left over. */
const portionBytes = 32 * 1024

const reserveIn = (folder: string): string => join(folder, 'jobs.reserve')
const bytesLeft = (folder: string): number =>
  statSync(reserveIn(folder), { throwIfNoEntry: false })?.size ?? 0

export const diskIsFull = (folder: string): string => `the disk that holds ${folder} is full`

/** It throws if the reserve cannot be made whole. The bytes are random, so that no file system compresses them. */
export function fillReserve(folder: string): void {
  const missing = reservedBytes - bytesLeft(folder)
  if (missing > 0) appendFileSync(reserveIn(folder), randomBytes(missing), { mode: 0o600 })
}

/** Takes back the room that SQLite frees when the database is closed. */
export function refillReserve(folder: string): void {
  if (existsSync(reserveIn(folder))) attempt(() => fillReserve(folder))
}

/** Repeats what finds the disk full, for as long as the reserve has room to give. */
export function withReserve<Result>(folder: string, act: () => Result): Result {
  for (;;) {
    try {
      return act()
    } catch (error) {
      if (!isDiskFull(error) || bytesLeft(folder) === 0) throw error
      truncateSync(reserveIn(folder), Math.max(0, bytesLeft(folder) - portionBytes))
    }
  }
}
