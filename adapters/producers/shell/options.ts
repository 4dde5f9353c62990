import * as z from 'zod/mini'
import { JobError, type Owner, type TerminalSize } from '../../../actors/index.js'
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

export interface ShellJobOptions {
  /** Runs through `bash -c`. */
  command: string
  owner?: Owner | undefined
  /** Default: the host's working directory. */
  cwd?: string | undefined
  /** Changes to the host's environment. `undefined` removes a variable. */
  env?: Readonly<Record<string, string | undefined>> | undefined
  /** The variables whose values are masked in the output: names, or patterns such as `AWS_*`. Default: none. */
  maskEnv?: readonly string[] | undefined
  /** Default: the command, or its first 1,000 characters. Credentials in either are hidden. */
  label?: string | undefined
  timeoutMs?: number | undefined
  /** The time between SIGTERM and SIGKILL. Default: 3 s. */
  graceMs?: number | undefined
  /** Keeps stdin open for the registry's `input`. Default: closed. */
  stdin?: boolean | undefined
  /** Runs the command on a terminal, which the registry's `input` types on. With `true` it is 120 by 40. */
  tty?: boolean | TerminalSize | undefined
  /** What the command leaves running as it exits goes on as a job of its own. Default: it is stopped. */
  adoptLeftovers?: boolean | undefined
  /** Leaves running what the command left behind when it exited by itself, as no job. It overrides `adoptLeftovers`. */
  keepDescendants?: boolean | undefined
  /** Outlives the host, which needs a registry with a store. It cannot go with `keepDescendants`. */
  persist?: boolean | undefined
  /** Confines the command. Where that cannot be done, it does not run. Default: none. */
  sandbox?: Sandbox | undefined
  outputLimitBytes?: number | undefined
  /** The most output that this job keeps on disk. Default: 64 MiB. */
  maxLogBytes?: number | undefined
  /** When the files of all the host's jobs hold this much, old logs give way. Default: 1 GiB. */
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

const side = whole('a whole number from 2 to 1,000', 2, 1000)
const tty = z.union(
  [flag, z.strictObject({ columns: side, rows: side })],
  'expected true, false or { columns, rows }, each a whole number from 2 to 1,000',
)

const shape = {
  command: processText.check(z.regex(/\S/, 'it is empty; give the command to run')),
  ...commandFields,
  ...optional({
    stdin: flag,
    tty,
    adoptLeftovers: flag,
    keepDescendants: flag,
    persist: flag,
    maskEnv: strings,
  }),
  ...optional({ owner: passedOn, label: passedOn, timeoutMs: passedOn, outputLimitBytes: passedOn }),
}

const schema = schemaOf<ShellJobOptions>(shape, Object.keys(shape))

export function checkOptions(options: ShellJobOptions): void {
  schema.check(options)
  if (options.persist && options.keepDescendants) {
    throw new JobError(
      'invalid-job',
      'invalid persist: it cannot go with keepDescendants; leave one of them out',
    )
  }
}
