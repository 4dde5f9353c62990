import { isAbsolute, join } from 'node:path'
import * as z from 'zod'
import type { JobStart } from '../../../actors/index.js'
import { passEnvField } from '../../credentials/pass-env.js'
import { withoutCredentials } from '../../credentials/withhold.js'
import { expandHome } from '../../options/expand-home.js'
import { shellJob, type ShellJobOptions } from '../../producers/shell/index.js'
import { callable } from '../../options/fields.js'
import { optional } from '../../options/schema.js'
import { commandFields } from '../../producers/shell/options.js'
import { sandboxAt } from '../../sandbox/options.js'
import { describeSandbox } from '../../sandbox/wording.js'
import { rawArgument, type ToolContext } from './context.js'
import { runInForeground, startInBackground, type RunAnswer } from './run-job.js'
import { defineTool } from './tool.js'
import { withheldNotes } from './withheld.js'

export interface BashOptions extends Pick<
  ShellJobOptions,
  'cwd' | 'env' | 'graceMs' | 'sandbox' | 'maxLogBytes' | 'maxTotalLogBytes'
> {
  /** The host's variables that commands get although their names look like credentials. */
  passEnv?: readonly string[] | undefined
  /** Declares each command's job, such as a remote's `shellJob`. Default: the local one. */
  shell?: ((options: ShellJobOptions) => JobStart) | undefined
}

export const bashFields = { ...commandFields, ...optional({ passEnv: passEnvField, shell: callable }) }

export function bashTool(context: ToolContext, options: BashOptions) {
  const { cwd = '.', env, passEnv = [], graceMs, maxLogBytes, maxTotalLogBytes, shell = shellJob } = options
  const sandbox = options.sandbox && sandboxAt(cwd, options.sandbox)
  return defineTool(context.closed, {
    effect: 'runs',
    description:
      'Runs a command with bash and gives its output and exit code. ' +
      `One that is still running after ${context.foregroundMs} ms becomes a background job. ` +
      'Use run_in_background for servers, watchers and long builds, and never `&` or nohup: ' +
      'whatever a command leaves running is stopped when it exits. Each call gets a fresh shell.' +
      (sandbox ? ` ${describeSandbox(sandbox)}` : ''),
    shape: {
      command: z.string().describe('The command to run.'),
      description: z.string().optional().describe('A few words that name the job in lists and notices.'),
      workdir: z.string().optional().describe('The directory to run in.'),
      timeout_ms: z.int().min(0).optional().describe('Stops the command after this long. Default: never.'),
      run_in_background: z.boolean().optional().describe('Gives a job id at once.'),
      stdin: z.boolean().optional().describe('Keeps stdin open for job_input, and runs in the background.'),
      persist: z
        .boolean()
        .optional()
        .describe('Outlives this host, if the host keeps state. Runs in the background.'),
      raw: rawArgument,
    },
    call(input, signal): RunAnswer | Promise<RunAnswer> {
      const {
        command,
        description,
        workdir = '.',
        timeout_ms,
        run_in_background,
        stdin,
        persist,
        raw,
      } = input
      const withheld = withoutCredentials(passEnv)
      const folder = expandHome(workdir)
      const job = shell({
        command,
        owner: context.owner,
        label: description?.trim() || undefined,
        // Left relative, for it may be another machine that resolves it.
        cwd: isAbsolute(folder) ? folder : join(cwd, folder),
        env: { ...withheld, ...env },
        timeoutMs: timeout_ms || undefined,
        outputLimitBytes: context.outputLimitBytes,
        stdin,
        persist,
        graceMs,
        sandbox,
        maxLogBytes,
        maxTotalLogBytes,
      })
      const notes = withheldNotes(
        command,
        Object.keys(withheld).filter((name) => !(env && name in env)),
      )
      return run_in_background || stdin || persist
        ? startInBackground(context, job, notes)
        : runInForeground(context, job, signal, { promoteAfterMs: context.foregroundMs, raw, notes })
    },
  })
}
