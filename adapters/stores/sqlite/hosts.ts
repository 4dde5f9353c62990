// Who is on a state folder. Each host locks a file of its own in hosts/, and the system drops the lock when it dies.
import { randomUUID } from 'node:crypto'
import { mkdirSync, readdirSync, renameSync, rmSync, watch, type FSWatcher } from 'node:fs'
import { join } from 'node:path'
import { isLocked, lockFile } from '../../disk/lock-file.js'
import { unlessGone } from '../../disk/output-files.js'
import { attempt } from '../../flow/attempt.js'

const pollMs = 250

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
  #watcher: FSWatcher | undefined
  #timer: NodeJS.Timeout | undefined
  #onDeparture: (() => void) | undefined
  #hasNews = false

  constructor(readonly folder: string) {
    mkdirSync(join(folder, 'hosts'), { recursive: true, mode: 0o700 })
    // Locked before it has its name, or another host could see it unlocked and clear it away.
    const draft = hostFile(folder, this.host, '.new')
    this.#unlock = lockFile(draft, `${draft} is in use`)
    renameSync(draft, hostFile(folder, this.host, '.lock'))
  }

  /** Calls back when another host may have gone. A death changes no file, so it polls while there are others. */
  watch(onDeparture: () => void): void {
    this.#onDeparture = onDeparture
    // The system allows a user only so many watches. Without one, the polling never stops.
    this.#watcher = attempt(() =>
      watch(join(this.folder, 'hosts'), { persistent: false }, (type) => {
        if (type === 'rename') this.remind()
      }).on('error', () => {
        this.#watcher = undefined
        this.remind()
      }),
    )
    this.#look()
  }

  /** Has the callback called again soon. */
  remind(): void {
    this.#hasNews = true
    this.#lookLater()
  }

  leave(): void {
    this.#onDeparture = undefined
    this.#watcher?.close()
    clearTimeout(this.#timer)
    attempt(() => rmSync(hostFile(this.folder, this.host, '.lock')))
    this.#unlock()
  }

  #lookLater(): void {
    if (this.#onDeparture) this.#timer ??= setTimeout(() => this.#look(), pollMs).unref()
  }

  #look(): void {
    this.#timer = undefined
    if (attempt(() => this.#clearAwayTheGone()) !== 'alone') this.#lookLater()
    if (!this.#hasNews && this.#watcher) return
    if (!this.#watcher) this.#lookLater()
    this.#hasNews = false
    this.#onDeparture?.()
  }

  #clearAwayTheGone(): 'alone' | 'in company' {
    const others = hostsWith(this.folder, '.lock').filter((host) => host !== this.host)
    const gone = others.filter((host) => hasGone(this.folder, host))
    this.#hasNews ||= gone.length > 0
    for (const host of gone) rmSync(hostFile(this.folder, host, '.lock'), { force: true })
    return gone.length < others.length ? 'in company' : 'alone'
  }
}
