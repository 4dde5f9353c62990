// A program and its arguments, which are run as they are.
import type { JobOutcome, OutputLog } from '../../../actors/index.js'
import type { BashOptions } from '../../process/spawn-bash.js'
import { unstarted } from './ending.js'
import { exitCodeOf } from './exit-code.js'
import type { Runnable } from './options.js'

const notStarted = 'xstate-jobs: the program was not started'

/**
 * The words are parameters, which bash passes on without reading them. The program is looked for where it is to run,
 * as a sandbox has other files than the host. The rest of the script runs only if the program could not.
 */
const becomeProgram = `set +e; shopt -s execfail; exec -- "$@"; code=$?; echo '${notStarted}' >&2; exit $code`

export function scriptOf({ command, file, args = [] }: Runnable): Pick<BashOptions, 'script' | 'args'> {
  return file === undefined ? { script: command! } : { script: becomeProgram, args: [file, ...args] }
}

/** Tells a program that could not be started from one that chose to exit with 126 or 127. */
export function outcomeOfProgram(file: string, outcome: JobOutcome, log: OutputLog): JobOutcome {
  const exitCode = exitCodeOf(outcome)
  if (exitCode !== 126 && exitCode !== 127) return outcome
  const from = Math.max(log.kept().at(-1)?.from ?? 0, log.size - 2 * notStarted.length)
  if (!Buffer.from(log.bytes(from, log.size)).includes(notStarted)) return outcome
  const why = exitCode === 127 ? 'was not found, or its interpreter was not' : 'is not executable'
  return unstarted(`the program ${JSON.stringify(file)} ${why}`)
}
