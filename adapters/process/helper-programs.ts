// What the small programs that we run ourselves have in common.
import { closeSync, openSync } from 'node:fs'

/** They must be found whatever the host's PATH is. */
export const helperEnv = { PATH: `/usr/bin:/bin:${process.env.PATH ?? ''}` }

/** As /proc shows them, which is at most 15 characters. */
export const watchdogName = 'xstate-jobs-dog'
export const holderName = 'xstate-jobs-fds'

/** How a script of `sh` takes such a name, for `ps` and for /proc. Its first argument is the path of /proc, or empty. */
export const named = (name: string): string => `#${name} for ps
trap '' HUP INT TERM
[ -z "$1" ] || printf ${name} >"$1/$$/comm"
`

export const descriptorsForSpawn = 12

/** A spawn that runs out of descriptors part of the way through never gives back those that it took. */
export function checkFreeDescriptors(): void {
  const taken: number[] = []
  try {
    while (taken.length < descriptorsForSpawn) taken.push(openSync('/dev/null', 'r'))
  } catch (error) {
    throw new Error(`too many open files (${(error as NodeJS.ErrnoException).code})`, { cause: error })
  } finally {
    for (const fd of taken) closeSync(fd)
  }
}
