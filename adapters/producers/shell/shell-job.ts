import { resolve } from 'node:path'
import { JobError, type JobStart } from '../../../actors/index.js'
import { defaultGraceMs, processes, stopTimeoutFor, type ProcessHost } from '../../process/process-host.js'
import { checkDirectory, checkOptions, type ShellJobOptions } from './options.js'
import { runPersistent } from './persistent.js'
import { runCommand } from './run-command.js'

/** Discourages colours, pagers, prompts and buffering. The caller's `env` overrides it. */
const plainOutput = {
  TERM: 'dumb',
  NO_COLOR: '1',
  CLICOLOR: '0',
  FORCE_COLOR: undefined,
  CLICOLOR_FORCE: undefined,
  PAGER: 'cat',
  GIT_PAGER: 'cat',
  GH_PAGER: 'cat',
  GIT_TERMINAL_PROMPT: '0',
  PYTHONUNBUFFERED: '1',
}

const longestLabel = 1000

/** Declares a job that runs a command. It settles once its whole process tree is gone and its output is in. */
export function shellJob(options: ShellJobOptions): JobStart {
  return shellJobOn(processes, options)
}

export function shellJobOn(host: ProcessHost, options: ShellJobOptions): JobStart {
  if (process.platform === 'win32') {
    throw new JobError('unsupported', 'shellJob does not run on Windows; use WSL, or a producer of your own')
  }
  return {
    ...declarationOf(options),
    run(stored) {
      if (options.cwd) checkDirectory(resolve(options.cwd))
      const env = { ...process.env, ...plainOutput, ...options.env }
      if (!options.persist) return runCommand(host, options, env)
      if (!stored) throw new JobError('unsupported', 'persist needs a registry that has a store')
      return runPersistent(options, env, stored.folder)
    },
  }
}

/** What a command's job is, wherever it runs. */
export function declarationOf(options: ShellJobOptions): Omit<JobStart, 'run'> {
  checkOptions(options)
  const { command, owner, timeoutMs, outputLimitBytes, persist, graceMs = defaultGraceMs } = options
  return {
    kind: 'bash',
    label: options.label ?? shorten(command),
    owner,
    timeoutMs,
    outputLimitBytes,
    stopTimeoutMs: stopTimeoutFor(graceMs),
    persist,
  }
}

function shorten(command: string): string {
  if (command.length <= longestLabel) return command
  // A slice would keep the whole command alive for as long as the record.
  return `${Array.from(command.slice(0, longestLabel)).slice(0, -1).join('')}…`
}
