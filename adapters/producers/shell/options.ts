import { accessSync, constants, statSync } from 'node:fs'
import { JobError, type Owner } from '../../../actors/index.js'

export interface ShellJobOptions {
  /** Runs through `bash -c`. */
  command: string
  owner?: Owner | undefined
  /** Default: the host's working directory. */
  cwd?: string | undefined
  /** Changes to the host's environment. `undefined` removes a variable. */
  env?: Readonly<Record<string, string | undefined>> | undefined
  /** Default: the command, or its first 1,000 characters. Credentials in either are hidden. */
  label?: string | undefined
  timeoutMs?: number | undefined
  /** The time between SIGTERM and SIGKILL. Default: 3 s. */
  graceMs?: number | undefined
  /** Keeps stdin open for the registry's `input`. Default: closed. */
  stdin?: boolean | undefined
  /** Leaves running what the command left behind when it exited by itself. */
  keepDescendants?: boolean | undefined
  /** Outlives the host, which needs a registry with a store. It cannot go with `stdin` or `keepDescendants`. */
  persist?: boolean | undefined
  outputLimitBytes?: number | undefined
  /** The most output that this job keeps on disk. Default: 64 MiB. */
  maxLogBytes?: number | undefined
  /** When the files of all the host's jobs hold this much, old logs give way. Default: 1 GiB. */
  maxTotalLogBytes?: number | undefined
}

export function checkOptions(options: ShellJobOptions): void {
  const { command, cwd, env = {}, graceMs, maxLogBytes, maxTotalLogBytes } = options
  checkString('command', command)
  if (command.trim() === '') refuse('command', 'it is empty; give the command to run')
  for (const name of ['stdin', 'keepDescendants'] as const) {
    if (options.persist && options[name])
      refuse('persist', `it cannot go with ${name}; leave one of them out`)
  }
  if (cwd !== undefined) checkString('cwd', cwd)
  if (typeof env !== 'object' || env === null || Array.isArray(env)) {
    refuse('env', 'expected an object of names and values')
  }
  for (const [name, value] of Object.entries(env)) {
    if (!/^[^=\0]+$/.test(name)) refuse('env', `${JSON.stringify(name)} cannot be a variable's name`)
    if (value !== undefined) checkString(`env.${name}`, value)
  }
  if (graceMs !== undefined && !(Number.isFinite(graceMs) && graceMs >= 0)) {
    refuse('graceMs', `expected a finite number of milliseconds, 0 or more, got ${graceMs}`)
  }
  for (const [name, limit] of Object.entries({ maxLogBytes, maxTotalLogBytes })) {
    if (limit !== undefined && !(Number.isSafeInteger(limit) && limit > 0)) {
      refuse(name, `expected a positive safe integer, got ${limit}`)
    }
  }
}

/** A failed spawn would blame bash for a missing directory. */
export function checkDirectory(cwd: string): void {
  try {
    if (!statSync(cwd).isDirectory()) throw new Error('it is not a directory')
    accessSync(cwd, constants.X_OK)
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException
    refuse(`working directory ${cwd}`, code === 'ENOENT' ? 'it does not exist' : message)
  }
}

function checkString(name: string, value: unknown): void {
  if (typeof value !== 'string') refuse(name, `expected a string, got ${typeof value}`)
  if (value.includes('\0')) refuse(name, 'it holds a NUL character, which a process cannot be given')
}

function refuse(what: string, why: string): never {
  throw new JobError('invalid-job', `invalid ${what}: ${why}`)
}
