import * as z from 'zod/mini'
import { JobError, type JobStart, type Owner, type TerminalSize } from '../../../actors/index.js'
import {
  delay,
  environment,
  flag,
  limit,
  passedOn,
  processText,
  strings,
  whole,
} from '../../options/fields.js'
import { optional, schemaOf } from '../../options/schema.js'
import { sandboxField, type Sandbox } from '../../sandbox/options.js'
import { longestSide, shortestSide } from './terminal-size.js'

/** The options of `shellJob` for a command that bash reads. */
export interface ShellJobOptions extends ShellSettings {
  /** The bash source to run, through `bash -c`. */
  command: string
  file?: undefined
  args?: undefined
}

/** The options of `shellJob` for a program and its arguments. */
export interface ProgramJobOptions extends ShellSettings {
  /** The program: a path, which may be relative to `cwd`, or a name to find on the job's `PATH`. */
  file: string
  /** Its arguments. No shell reads them, so each string is one argument, exactly as it is. */
  args?: readonly string[] | undefined
  command?: undefined
}

/** What is to run, in either form. */
export interface Runnable {
  command?: string | undefined
  file?: string | undefined
  args?: readonly string[] | undefined
}

/** The `data` of a command that has `captureStdout`. */
export type CapturedData = { stdout: string; exitCode?: number; signal?: string; leftoverJobId?: string }

/** Declares a job from these options. With `captureStdout`, the type of its `data` has `stdout`. */
export interface DeclareShellJob<Options> {
  (this: void, options: Options & { captureStdout: true; tty?: false | undefined }): JobStart<CapturedData>
  (this: void, options: Options): JobStart
}

export interface ShellSettings {
  /** Whom the job belongs to. Default: nobody, so every owner can reach it. */
  owner?: Owner | undefined
  /** The directory to run in. Default: the host's working directory. */
  cwd?: string | undefined
  /** Changes to the host's environment. `undefined` removes a variable. */
  env?: Readonly<Record<string, string | undefined>> | undefined
  /** The variables whose values are masked in the output: names, or patterns such as `AWS_*`. Default: none. */
  maskEnv?: readonly string[] | undefined
  /**
   * What lists and notices call the job, with any credentials hidden. Default: the command, up to 1,000 characters.
   */
  label?: string | undefined
  /** A name that serves in place of the job's id. Only one live job can have it. */
  name?: string | undefined
  /** How long the job may run before it is stopped. Default: no limit. */
  timeoutMs?: number | undefined
  /** The time from SIGTERM to SIGKILL when the job is stopped. Default: 3,000. */
  graceMs?: number | undefined
  /** Gives stdout, alone and whole, as `data.stdout`. The log still has both streams. It cannot go with `tty`. */
  captureStdout?: boolean | undefined
  /** A command whose captured stdout is longer than this is stopped, and fails. Default: 1 MiB. */
  maxStdoutBytes?: number | undefined
  /** Keeps stdin open for the registry's `input`. Default: closed. */
  stdin?: boolean | undefined
  /** Runs the command on a terminal, on which the registry's `input` types. `true` is 120 columns by 40 rows. */
  tty?: boolean | TerminalSize | undefined
  /** Makes the processes that the command leaves running a job of their own. By default they are stopped. */
  adoptLeftovers?: boolean | undefined
  /**
   * Lets the processes that the command leaves running go on until the host ends, though not as a job. It overrides
   * `adoptLeftovers`.
   */
  keepDescendants?: boolean | undefined
  /** Lets the command outlive the host. The registry must have a store. It cannot go with `keepDescendants`. */
  persist?: boolean | undefined
  /** Confines the command. Where that cannot be done, it does not run. Default: none. */
  sandbox?: Sandbox | undefined
  /** The most bytes that a model gets in one answer or notice about this job. Default: the tools' limit. */
  outputLimitBytes?: number | undefined
  /** The most output that this job keeps on disk. Default: 64 MiB. */
  maxLogBytes?: number | undefined
  /** The most output on disk for all of the host's jobs. Beyond it, logs lose their middles. Default: 1 GiB. */
  maxTotalLogBytes?: number | undefined
}

/** What the tools and the agent take too, for all their commands. */
export const commandFields = optional({
  cwd: processText,
  env: environment,
  graceMs: delay,
  sandbox: sandboxField,
  maxLogBytes: limit,
  maxTotalLogBytes: limit,
})

const side = whole('a whole number from 2 to 1,000', shortestSide, longestSide)
const tty = z.union(
  [flag, z.strictObject({ columns: side, rows: side })],
  'expected true, false or { columns, rows }, each a whole number from 2 to 1,000',
)

const shape = {
  ...optional({
    command: processText.check(z.regex(/\S/, 'it is empty; give the command to run')),
    file: processText.check(z.regex(/\S/, 'it is empty; give the program to run')),
    args: z.array(processText, 'expected an array of strings'),
  }),
  ...commandFields,
  ...optional({
    captureStdout: flag,
    maxStdoutBytes: whole('a whole number from 1 to 64 MiB', 1, 64 * 1024 ** 2),
    stdin: flag,
    tty,
    adoptLeftovers: flag,
    keepDescendants: flag,
    persist: flag,
    maskEnv: strings,
  }),
  ...optional({
    owner: passedOn,
    label: passedOn,
    name: passedOn,
    timeoutMs: passedOn,
    outputLimitBytes: passedOn,
  }),
}

const schema = schemaOf<ShellSettings & Runnable>(shape, Object.keys(shape))

export function checkOptions(options: ShellSettings & Runnable): void {
  schema.check(options)
  const conflict = conflictIn(options)
  if (conflict) throw new JobError('invalid-job', `invalid ${conflict}`)
}

function conflictIn(options: ShellSettings & Runnable): string | undefined {
  const { command, file, args, persist, keepDescendants, captureStdout, maxStdoutBytes, tty } = options
  if (command === undefined && file === undefined) return 'command: expected a string, or else file and args'
  if (command !== undefined && file !== undefined)
    return 'file: it cannot go with command; leave one of them out'
  if (command !== undefined && args) return 'args: they go with file, and not with command'
  if (persist && keepDescendants) return 'persist: it cannot go with keepDescendants; leave one of them out'
  if (captureStdout && tty)
    return 'captureStdout: it cannot go with tty, as a terminal mixes stdout with stderr'
  if (maxStdoutBytes && !captureStdout) return 'maxStdoutBytes: it needs captureStdout'
  return undefined
}
