import * as z from 'zod/mini'
import { JobError, type Owner } from '../../../actors/index.js'
import { delay, environment, flag, limit, passedOn, processText } from '../../options/fields.js'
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

const shape = {
  command: processText.check(z.regex(/\S/, 'it is empty; give the command to run')),
  ...commandFields,
  ...optional({ stdin: flag, keepDescendants: flag, persist: flag }),
  ...optional({ owner: passedOn, label: passedOn, timeoutMs: passedOn, outputLimitBytes: passedOn }),
}

const schema = schemaOf<ShellJobOptions>(shape, Object.keys(shape))

export function checkOptions(options: ShellJobOptions): void {
  schema.check(options)
  for (const name of ['stdin', 'keepDescendants'] as const) {
    if (!options.persist || !options[name]) continue
    throw new JobError('invalid-job', `invalid persist: it cannot go with ${name}; leave one of them out`)
  }
}
