import { spawnSync } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { closeSync, constants, openSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'

/** For the programs that we run ourselves, which must be found whatever the host's PATH is. */
export const helperEnv = { PATH: `/usr/bin:/bin:${process.env.PATH ?? ''}` }

const descriptorsForSpawnSync = 12

export interface Fifo {
  /** Does not block. */
  readFd: number
  writeFd: number
}

/**
 * A real pipe with no name. Node's own `'pipe'` is a socket, on which `echo >/dev/stderr` fails.
 * A full or missing temporary folder must not cost a job, so two more places are tried.
 */
export function createFifo(): Fifo {
  checkFreeDescriptors()
  let failure = ''
  for (const folder of new Set([tmpdir(), '/tmp', '/dev/shm'])) {
    const path = join(folder, `xstate-jobs-${randomUUID()}`)
    const problem = makeFifo(path)
    failure ||= problem ?? ''
    if (problem) continue
    try {
      return openFifo(path)
    } finally {
      rmSync(path, { force: true })
    }
  }
  throw new Error(`could not make a pipe: ${failure}`)
}

/** Gives the reason if it fails. */
export function makeFifo(path: string): string | undefined {
  // Not through execa, whose garbage would double what a burst of starts costs in memory.
  const { status, stderr, error } = spawnSync('mkfifo', ['-m', '600', path], {
    env: helperEnv,
    stdio: ['ignore', 'ignore', 'pipe'],
  })
  return status === 0 ? undefined : (error?.message ?? (String(stderr).trim() || 'mkfifo failed'))
}

export function openFifo(path: string): Fifo {
  const readFd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK)
  try {
    return { readFd, writeFd: openSync(path, constants.O_WRONLY) }
  } catch (error) {
    closeSync(readFd)
    throw error
  }
}

/** A `spawnSync` that runs out of descriptors part of the way through never gives back those that it took. */
function checkFreeDescriptors(): void {
  const taken: number[] = []
  try {
    while (taken.length < descriptorsForSpawnSync) taken.push(openSync('/dev/null', 'r'))
  } catch (error) {
    throw new Error(`could not make a pipe: ${(error as NodeJS.ErrnoException).code}`, { cause: error })
  } finally {
    for (const fd of taken) closeSync(fd)
  }
}
