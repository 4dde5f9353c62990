import { isAbsolute, join } from 'node:path'
import * as z from 'zod'
import { JobError, type JobStart } from '../../../actors/index.js'
import { passEnvField } from '../../credentials/pass-env.js'
import { commandEnvironment } from '../../credentials/withhold.js'
import { attempt } from '../../flow/attempt.js'
import { expandHome } from '../../options/expand-home.js'
import { shellJob, type ShellJobOptions } from '../../producers/shell/index.js'
import { callable } from '../../options/fields.js'
import { optional } from '../../options/schema.js'
import { commandFields } from '../../producers/shell/options.js'
import { sandboxAt } from '../../sandbox/options.js'
import { describeSandbox } from '../../sandbox/wording.js'
import { bareId, heirOf, rawArgument, type ToolContext } from './context.js'
import { notifyOn, notifyOnArgument } from './notify-on.js'
import { outsideSandboxArgument, questionAbout } from './outside-sandbox.js'
import { readyArgument, runUntilReady } from './ready.js'
import { runInForeground, runOnTerminal, startInBackground, type RunAnswer, type Started } from './run-job.js'
import { defineTool } from './tool.js'
import { listOf, withheldNames } from './withheld.js'

export interface BashOptions extends Pick<
  ShellJobOptions,
  'cwd' | 'env' | 'graceMs' | 'sandbox' | 'maxLogBytes' | 'maxTotalLogBytes'
> {
  /**
   * The host's variables that commands get although they look like credentials: names, or patterns such as `AWS_*`.
   */
  passEnv?: readonly string[] | undefined
  /** The producer that `bash` uses, such as a remote's `shellJob`. Default: the local `shellJob`. */
  shell?: ((options: ShellJobOptions) => JobStart) | undefined
}

export const bashFields = { ...commandFields, ...optional({ passEnv: passEnvField, shell: callable }) }

/** Every request pays for the description. */
const withheldListBytes = 400

export function bashTool(context: ToolContext, options: BashOptions) {
  const { cwd = '.', env, passEnv = [], graceMs, maxLogBytes, maxTotalLogBytes, shell = shellJob } = options
  const sandbox = options.sandbox && sandboxAt(cwd, options.sandbox)
  const withheld = listOf(withheldNames(passEnv, env), withheldListBytes)
  // Left relative, for it may be another machine that resolves it.
  const folderOf = (workdir = '.'): string => {
    const folder = expandHome(workdir)
    return isAbsolute(folder) ? folder : join(cwd, folder)
  }
  // Without a sandbox the argument is not offered, and so is never there.
  const wayOut = (sandbox && { outside_sandbox: outsideSandboxArgument }) as {
    outside_sandbox: typeof outsideSandboxArgument
  }
  return defineTool(context.closed, {
    effect: 'runs',
    description:
      'Runs a command with bash and gives its output and exit code. ' +
      `One that is still running after ${context.foregroundMs} ms becomes a background job. ` +
      'So does what it leaves running. Use run_in_background for servers, watchers and long builds. ' +
      'Each call gets a fresh shell; for one that lasts, run `bash` with tty.' +
      (sandbox ? ` ${describeSandbox(sandbox)}` : '') +
      (withheld && ` Commands do not get these variables, unless the user passes them on: ${withheld}.`),
    shape: {
      command: z.string().describe('The command to run.'),
      description: z.string().optional().describe('A few words that name the job in lists and notices.'),
      name: z.string().optional().describe('One word that serves as its id. Runs in the background.'),
      ready: readyArgument,
      workdir: z.string().optional().describe('The directory to run in.'),
      timeout_ms: z.int().min(0).optional().describe('Stops the command after this long. Default: never.'),
      run_in_background: z.boolean().optional().describe('Gives a job id at once.'),
      // Not a record, whose `propertyNames` makes the AI SDK's OpenAI provider warn at every request.
      env: z
        .object({})
        .catchall(z.string())
        .optional()
        .describe('Variables to set. Values are not expanded.'),
      tty: z
        .boolean()
        .optional()
        .describe(
          'Runs on a terminal, for job_input: REPLs, debuggers, prompts, pagers, output that a pipe holds back.',
        ),
      stdin: z
        .boolean()
        .optional()
        .describe(
          'true keeps stdin open for job_input, in the background, where that is the default. false gives /dev/null.',
        ),
      persist: z
        .boolean()
        .optional()
        .describe('Outlives this host, if the host keeps state. Runs in the background.'),
      notify_on: notifyOnArgument,
      raw: rawArgument,
      ...wayOut,
    },
    question: ({ outside_sandbox: reason, workdir, tty, stdin, ...call }) =>
      reason &&
      questionAbout({
        ...call,
        reason,
        folder: workdir && folderOf(workdir),
        takesInput: Boolean(tty || stdin),
      }),
    async call(input, signal): Promise<RunAnswer> {
      const { command, description, workdir, timeout_ms, ready, tty, stdin, persist, raw } = input
      const given = { ...env, ...literal(input.env) }
      const isOutside = input.outside_sandbox !== undefined
      const declared: ShellJobOptions = {
        command,
        owner: context.owner,
        name: bareId(input.name ?? '') || undefined,
        label: description?.trim() || undefined,
        cwd: folderOf(workdir),
        ...commandEnvironment(passEnv, given),
        timeoutMs: timeout_ms || undefined,
        outputLimitBytes: context.outputLimitBytes,
        tty,
        stdin,
        persist,
        adoptLeftovers: true,
        graceMs,
        sandbox: isOutside ? undefined : sandbox,
        maxLogBytes,
        maxTotalLogBytes,
      }
      const inBackground = runsInBackground(input)
      // Many watchers quit when their stdin ends. A shell that cannot keep it open, such as a remote's, refuses.
      // Outside the sandbox, a command takes input only if the person was told that it would.
      const opensStdin = inBackground && !tty && stdin === undefined && !isOutside
      const job = (opensStdin && attempt(() => shell({ ...declared, stdin: true }))) || shell(declared)
      const remember = (id: string | undefined): void => {
        if (id) context.memory.of(id).bashInput = input
      }
      const onStart = (started: Started): Promise<Started> => {
        remember(started.jobId)
        return notifyOn(context, started, input.notify_on)
      }
      if (ready) return runUntilReady(context, job, { ready, raw, onStart }, signal)
      if (inBackground) return onStart(startInBackground(context, job))
      const answer = await (tty
        ? runOnTerminal(context, job, signal, raw)
        : runInForeground(context, job, signal, { promoteAfterMs: context.foregroundMs, raw }))
      remember(answer.jobId === undefined ? heirOf(answer) : answer.jobId)
      return answer
    },
  })
}

/** A command on a terminal is a job in any case, and is otherwise awaited until its first prompt. */
export function runsInBackground(input: Partial<Record<string, unknown>>): boolean {
  const { run_in_background, persist, ready, notify_on, name, stdin, tty } = input
  return Boolean(run_in_background || persist || ready || notify_on || ((name || stdin) && !tty))
}

/** Expanding a value here would hand out the host's credentials. Left as it is, `bin:$PATH` would find no program. */
function literal(env: Record<string, string> = {}): Record<string, string> {
  for (const [name, value] of Object.entries(env)) {
    if (![...value.matchAll(/\$\{?(\w+)/g)].some(([, used]) => used === name)) continue
    const remedy = `begin the command with: export ${name}="…"`
    throw new JobError(
      'invalid-argument',
      `invalid env: values are not expanded, and ${name} refers to itself; ${remedy}`,
    )
  }
  return env
}
