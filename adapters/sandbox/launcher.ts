import type { ProcessHost } from '../process/process-host.js'
import type { Policy } from './policy.js'

/** One system's means of confining a command. */
export interface Launcher {
  /** What to check when it would not start. */
  needs: string
  /** Its program. Throws if there is none, and says what to install. */
  find(policy: Policy): string
  prepare(start: Start): Prepared
}

export interface Start {
  host: ProcessHost
  policy: Policy
  cwd: string
  /** The real folder for the command's temporary files. */
  temporary: string
  /** Hands a descriptor to the launcher, and gives its number there. The host's copy is closed after the start. */
  pass(this: void, fd: number): string
  /** Runs once the command's whole tree has gone, or could not be started. */
  atEnd(this: void, cleanUp: () => void): void
}

export interface Prepared {
  /** It ends with the `env` that runs within the sandbox, to which more arguments are added. */
  argv: string[]
  cwd: string
  /** The temporary folder as the command sees it. */
  temporary: string
  /** After an exit: whether the launcher got as far as the command. */
  reachedCommand(exitCode: number, output: string): boolean
}
