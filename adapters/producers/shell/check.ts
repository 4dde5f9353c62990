import { succeeded, type JobRead, type JobStart } from '../../../actors/index.js'
import { passEnvField } from '../../credentials/pass-env.js'
import { limit, passedOn } from '../../options/fields.js'
import { optional, schemaOf } from '../../options/schema.js'
import { commandEnvironment } from '../../credentials/withhold.js'
import type { Placed } from '../../sandbox/options.js'
import type { ShellJobOptions } from './options.js'
import { shellJob } from './shell-job.js'

/** A command that must exit 0 before a model's claim of success is believed. Its default deadline is 10 minutes. */
export type Check = string | CheckOptions

interface CheckOptions extends Pick<ShellJobOptions, 'command' | 'cwd' | 'env' | 'timeoutMs'> {
  /** The host's variables that it gets although their names look like credentials. */
  passEnv?: readonly string[] | undefined
}

/** Runs a job to its end, and gives that much of its output. */
export type RunToEnd = (job: JobStart, maxBytes: number) => Promise<JobRead>

const schema = schemaOf<CheckOptions>({
  command: passedOn,
  ...optional({ cwd: passedOn, env: passedOn, timeoutMs: limit, passEnv: passEnvField }),
})

const shownBytes = 2000

export function optionsOf(check: Check): CheckOptions {
  return typeof check === 'string' ? { command: check } : check
}

/** Refuses a bad check at once. The function runs it, and gives what to tell the model if it did not pass. */
export function prepareCheck(check: Check, sandbox?: Placed): (run: RunToEnd) => Promise<string | undefined> {
  schema.check(optionsOf(check), 'check')
  const { command, cwd, env, passEnv = [], timeoutMs = 600_000 } = optionsOf(check)
  // It runs code that the model may have changed, and the model reads what it prints.
  const declare = () => shellJob({ command, cwd, timeoutMs, sandbox, ...commandEnvironment(passEnv, env) })
  declare()
  return async (run) => {
    const { snapshot, text } = await run(declare(), shownBytes)
    return succeeded(snapshot)
      ? undefined
      : `The check \`${command}\` did not pass (${snapshot.detail}).\n${text}`.trimEnd()
  }
}
