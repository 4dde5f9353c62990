import { randomInt } from 'node:crypto'
import type { Socket } from 'node:net'
import { join } from 'node:path'
import { attempt } from '../flow/attempt.js'
import { helperEnv, launch } from './launch.js'
import type { ProcessTable } from './process-table.js'
import { longestGraceMs, tagsPerHost, watchdogName, watchdogScript } from './watchdog-script.js'

export interface WatchdogOptions {
  shell?: string
  /** A descriptor that it keeps open until the host's jobs have gone, for others to learn of that by. */
  heldFd?: number
}

/**
 * A small `sh` that ends the host's jobs when the host dies, however it dies. It blocks on a socket that only the
 * host keeps open, so the host needs no signal handler.
 */
export class Watchdog {
  readonly #host = randomInt(100_000_000, 900_000_000)
  /** What it has been told that still holds, for the one that replaces it. */
  readonly #facts = new Set<string>()
  #jobCount = 0
  #input: Socket | undefined

  constructor(
    readonly table: ProcessTable,
    readonly options: WatchdogOptions,
  ) {}

  /** A soft limit on resident memory, in kB, far above any real one. Linux ignores it, and children inherit it. */
  nextTag(): number | undefined {
    return this.table.available ? this.#host * tagsPerHost + (this.#jobCount++ % tagsPerHost) : undefined
  }

  /** Tells of a job's session, and returns the function to call once that has ended. */
  watch(session: number, graceMs: number): () => void {
    const job = `${session} ${Math.ceil(Math.min(graceMs, longestGraceMs))}\n`
    this.#tell(`+ ${job}`)
    return () => {
      this.#facts.delete(`+ ${job}`)
      this.#input?.write(`- ${job}`)
    }
  }

  /**
   * Gives a prefix for `mkdtemp`. The folders made with it are removed after the host's jobs have gone. `with` removes
   * the parent too, if it is then empty and has the sticky bit.
   */
  clearLater(parent: string, how: 'in' | 'with' = 'in'): string {
    this.#tell(`${how} ${Array.from(Buffer.from(parent), (byte) => `\\${byte.toString(8)}`).join('')}\n`)
    return join(parent, `xstate-jobs-${this.#host}-`)
  }

  #tell(fact: string): void {
    const input = this.#ensureRunning()
    if (!this.#facts.has(fact)) input.write(fact)
    this.#facts.add(fact)
  }

  #ensureRunning(): Socket {
    if (this.#input) return this.#input
    const { available, root, usesPs } = this.table
    const { shell = '/bin/sh', heldFd } = this.options
    const dog = launch(
      shell,
      ['-c', watchdogScript, watchdogName, String(this.#host), available ? root : '', usesPs ? 'yes' : ''],
      {
        stdio: ['pipe', 'ignore', 'ignore', heldFd ?? 'ignore'],
        cwd: '/',
        env: helperEnv,
      },
    )
    if (dog.pid === undefined) throw new Error(`could not start the watchdog with ${shell}`)
    dog.unref()
    dog.once('exit', (_code, signal) => {
      this.#input = undefined
      // If this fails, the next job tries again, and fails with the cause.
      if (signal) attempt(() => this.#ensureRunning())
    })
    this.#input = (dog.stdin as Socket).unref().on('error', () => {})
    this.#input.write([...this.#facts].join(''))
    return this.#input
  }
}
