import { randomInt } from 'node:crypto'
import type { Socket } from 'node:net'
import { join } from 'node:path'
import sweepProgram from '#sweep-program'
import { attempt } from '../flow/attempt.js'
import { helperEnv, watchdogName } from './helper-programs.js'
import { launch } from './launch.js'
import type { Membership } from './membership.js'
import type { ProcessTable } from './process-table.js'
import { jobPrefix, watchdogScript } from './watchdog-script.js'

const tagsPerHost = 10_000_000

export interface Watch {
  /** Tells the watchdog again, after the job's sessions have changed. */
  update(): void
  end(): void
}

export interface WatchdogOptions {
  shell?: string
  node?: string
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
  readonly #facts = new Map<string, string>()
  #jobCount = 0
  #watchCount = 0
  #input: Socket | undefined

  constructor(
    readonly table: ProcessTable,
    readonly options: WatchdogOptions,
  ) {}

  /** A soft limit on resident memory, in kB, far above any real one. Linux ignores it, and children inherit it. */
  nextTag(): number | undefined {
    return this.table.available ? this.#host * tagsPerHost + (this.#jobCount++ % tagsPerHost) : undefined
  }

  /** From now until the watch ends, the job is stopped if the host dies. */
  watch(membership: Membership, graceMs: number): Watch {
    const name = `${jobPrefix}${this.#watchCount++}`
    const update = (): void => {
      const { leader, command = '', tag = '', sessions } = membership
      this.#tell(name, `+ ${name} ${[graceMs, tag, leader, command, [...sessions].join(' ')].join(':')}\n`)
    }
    this.#ensureRunning()
    update()
    const end = (): void => {
      if (this.#facts.delete(name)) this.#input?.write(`- ${name}\n`)
    }
    return { update, end }
  }

  /** Gives a prefix for `mkdtemp`. The folders made with it are removed after the host's jobs have gone. */
  clearLater(parent: string): string {
    const fact = `in ${Array.from(Buffer.from(parent), (byte) => `\\${byte.toString(8)}`).join('')}\n`
    this.#ensureRunning()
    this.#tell(fact, fact)
    return join(parent, `xstate-jobs-${this.#host}-`)
  }

  #tell(name: string, fact: string): void {
    if (this.#facts.get(name) !== fact) this.#input?.write(fact)
    this.#facts.set(name, fact)
  }

  #ensureRunning(): void {
    if (this.#input) return
    const { available, root } = this.table
    const { shell = '/bin/sh', node = process.execPath, heldFd } = this.options
    const dog = launch(
      shell,
      ['-c', watchdogScript, watchdogName, available ? root : '', String(this.#host)],
      {
        stdio: ['pipe', 'ignore', 'ignore', heldFd ?? 'ignore'],
        cwd: '/',
        // The program is text, so that it outlasts the package's files, and goes wherever a bundler takes this module.
        env: { ...helperEnv, NODE: node, PROGRAM: sweepProgram, PROC_ROOT: root, ELECTRON_RUN_AS_NODE: '1' },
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
    this.#input.write([...this.#facts.values()].join(''))
  }
}
