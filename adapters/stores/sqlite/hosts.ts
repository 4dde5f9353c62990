// Who is on a state folder. Each host locks a file of its own in hosts/, and the system drops the lock when it dies.
import { randomUUID } from 'node:crypto'
import { readdirSync, renameSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { isLocked, lockFile } from '../../disk/lock-file.js'
import { makeFolder } from '../../disk/make-folder.js'
import { unlessGone } from '../../disk/output-files.js'
import { attempt } from '../../flow/attempt.js'

export const hostFile = (folder: string, host: string, suffix: '.lock' | '.new' | '.deferred'): string =>
  join(folder, 'hosts', host + suffix)

/** Once true, it stays so: a name is never used again. */
export const hasGone = (folder: string, host: string): boolean => !isLocked(hostFile(folder, host, '.lock'))

/** The hosts that have a file of this kind. */
export function hostsWith(folder: string, suffix: '.lock' | '.deferred'): string[] {
  const names = unlessGone(() => readdirSync(join(folder, 'hosts'))) ?? []
  return names.flatMap((name) => (name.endsWith(suffix) ? name.slice(0, -suffix.length) : []))
}

/** This host's place in a folder. */
export class Presence {
  readonly host = randomUUID()
  readonly #unlock: () => void

  constructor(readonly folder: string) {
    makeFolder(join(folder, 'hosts'))
    // A host that was killed has left its file behind.
    for (const host of hostsWith(folder, '.lock')) {
      attempt(() => hasGone(folder, host) && rmSync(hostFile(folder, host, '.lock')))
    }
    // Locked before it has its name, or another host could see it unlocked and clear it away.
    const draft = hostFile(folder, this.host, '.new')
    this.#unlock = lockFile(draft, `${draft} is in use`)
    renameSync(draft, hostFile(folder, this.host, '.lock'))
  }

  leave(): void {
    attempt(() => rmSync(hostFile(this.folder, this.host, '.lock')))
    this.#unlock()
  }
}
