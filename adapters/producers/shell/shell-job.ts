import { resolve } from 'node:path'
import { JobError, type JobStart } from '../../../actors/index.js'
import { defaultGraceMs, processes, stopTimeoutFor, type ProcessHost } from '../../process/process-host.js'
import { enforceable } from '../../sandbox/enclosure.js'
import { sandboxAt } from '../../sandbox/options.js'
import { cleanCommand, labelOf } from './command-text.js'
import { checkDirectory } from './directory.js'
import { unstarted } from './ending.js'
import { runLocal } from './local.js'
import {
  checkOptions,
  type DeclareShellJob,
  type ProgramJobOptions,
  type ShellJobOptions,
} from './options.js'
import { runPersistent } from './persistent.js'
import { onTerminal, unattended } from './unattended.js'
import { terminalOf } from './terminal-size.js'

type Options = ShellJobOptions | ProgramJobOptions

/**
 * Describes a job that runs a command or a program. Nothing runs until a registry starts it. The job ends only
 * when all of its processes have gone and all of their output has been read.
 */
export const shellJob = ((options: Options) => shellJobOn(processes, options)) as DeclareShellJob<Options>

export function shellJobOn(host: ProcessHost, options: Options): JobStart {
  if (process.platform === 'win32') {
    throw new JobError('unsupported', 'shellJob does not run on Windows; use WSL, or a producer of your own')
  }
  return {
    ...declarationOf(options),
    startsAtCommit: options.persist,
    run(stored) {
      const { sandbox, cwd } = options
      const policy = sandbox && enforceable(sandboxAt(cwd, sandbox))
      // A sandbox has folders of its own, and says if it lacks this one.
      if (cwd && !policy) checkDirectory(resolve(cwd))
      const env = { ...process.env, ...unattended, ...(options.tty && onTerminal), ...options.env }
      const cleaned = { ...options, policy, command: options.command && cleanCommand(options.command) }
      if (!options.persist) return runLocal(host, cleaned, env)
      if (!stored) throw new JobError('unsupported', 'persist needs a registry that has a store')
      try {
        return runPersistent(cleaned, env, stored.folder)
      } catch (error) {
        if (error instanceof JobError) throw error
        return { cancel() {}, done: Promise.resolve(unstarted(error)) }
      }
    },
  }
}

/** What a command's job is, wherever it runs. */
export function declarationOf(options: Options): Omit<JobStart, 'run'> {
  checkOptions(options)
  const { name, owner, timeoutMs, outputLimitBytes, persist, graceMs = defaultGraceMs } = options
  return {
    kind: 'bash',
    label: labelOf(options),
    name,
    owner,
    timeoutMs,
    outputLimitBytes,
    terminal: terminalOf(options),
    stopTimeoutMs: stopTimeoutFor(graceMs),
    persist,
  }
}
