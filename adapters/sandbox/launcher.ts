import type { Wrapped } from '../process/spawn-bash.js'
import type { Layout } from './layout.js'
import type { Policy } from './policy.js'

/** One system's means of confining a command. */
export interface Launcher {
  /** A command line that succeeds if this machine can make the sandbox. Throws if its program is missing. */
  trial(policy: Policy): string[]
  /** What the person can do about a trial that printed this. */
  remedy(output: string, program: string): string
  /** Gives the launcher's command line, to which the confined program's is added. */
  prepare(start: Start): Wrapped
}

export interface Start {
  layout: Layout
  cwd: string
  /** The confined program's. It must not act on the launcher, as LD_PRELOAD would. */
  env: NodeJS.ProcessEnv
  /** The number that the first of the launcher's descriptors will have. */
  firstDescriptor: number
}
