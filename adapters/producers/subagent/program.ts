import { resolve } from 'node:path'
import { PassThrough, type Writable } from 'node:stream'
import which from 'which'
import { createOutputLog } from '../../../actors/index.js'
import { passEnvField } from '../../credentials/pass-env.js'
import { environment, limit, processText, string, strings, text } from '../../options/fields.js'
import { optional } from '../../options/schema.js'
import { maskText } from '../../credentials/mask.js'
import { namesToMask, secretsOf } from '../../credentials/secrets.js'
import { redact } from '../../credentials/withhold.js'
import type { OnOutput } from '../../process/output-pipe.js'
import { defaultGraceMs, describeExit, processes } from '../../process/process-host.js'
import { messageOf } from '../../text/wording.js'
import { within } from '../../flow/within.js'
import { checkDirectory } from '../shell/directory.js'
import { depthEnvironment } from './depth.js'
import { environmentFor, type Environment } from './environment.js'
import type { SubagentAnswer, SubagentProvider, SubagentRequest, SubagentRun } from './provider.js'

/** The options of every provider that runs an executable. */
export interface ProgramOptions {
  /** Names the model's tool, `subagent_<name>`. Default: `codex`, `claude-code` or `acp`. */
  name?: string | undefined
  /** Tells the model what this agent is, and what it may do. Default: a sentence that names the agent. */
  description?: string | undefined
  /** The executable, as a path or a name on `PATH`. Default: `codex` or `claude`. */
  command?: string | undefined
  /** Further arguments for the executable. */
  args?: readonly string[] | undefined
  /** The folder in which the agent works. Default: the host's working directory. */
  cwd?: string | undefined
  /** Changes to the host's environment. `undefined` removes a variable. */
  env?: Readonly<Record<string, string | undefined>> | undefined
  /** The host's credentials that the agent gets besides its own: names, or patterns such as `AWS_*`. */
  passEnv?: readonly string[] | undefined
  /** How long each run may take. Default: 30 minutes. */
  timeoutMs?: number | undefined
}

export const programFields = optional<keyof ProgramOptions>({
  name: text,
  description: string,
  command: text,
  args: strings,
  cwd: processText,
  env: environment,
  passEnv: passEnvField,
  timeoutMs: limit,
})

/** What is particular to one product. The user's options override its name, description and command. */
export interface Product {
  name: string
  description: string
  command: string
  /** They go before the host's. */
  args(program: Program): string[] | Promise<string[]>
  env?: Environment
  /** The variables that it signs in with, as names or patterns. */
  variables(env: Environment, args: readonly string[]): string[] | Promise<string[]>
  /** What to do if the executable is missing. */
  install: string
  converse(launch: Launch, request: SubagentRequest): Promise<SubagentAnswer>
}

/** One run, before it starts. */
export interface Program {
  cwd: string
  env: Environment
  /** The host's arguments. */
  args: readonly string[]
  /** The names of the product's own credentials, which its commands should not see. */
  keys: readonly string[]
  /** Runs the executable to its end, with only these arguments. `exit` says how it ended, should the output not do. */
  query(this: void, args: string[], cwd: string): Promise<{ output: string; exit: Error }>
}

/** Starts the program. `ended` resolves once its whole tree is gone, with words for an exit that came too soon. */
export type Launch = (onOutput: OnOutput) => { stdin: Writable; ended: Promise<Error> }

/** A program that has answered may still be tidying its workspace. */
const exitWaitMs = 5000

/** A provider that runs the user's own executable, and ends its whole process tree however the run ends. */
export function programProvider(product: Product, options: ProgramOptions): SubagentProvider {
  const { name = product.name, description = product.description, timeoutMs = 30 * 60_000 } = options
  const command = options.command ?? product.command
  return {
    name,
    description,
    timeoutMs,
    start: (request) => start({ ...product, command }, options, request),
  }
}

async function start(
  product: Product,
  options: ProgramOptions,
  request: SubagentRequest,
): Promise<SubagentRun> {
  const { command, install } = product
  const cwd = resolve(options.cwd ?? '.')
  const { args = [], passEnv = [] } = options
  const changes = { ...product.env, ...options.env }
  const own = await product.variables({ ...process.env, ...changes }, args)
  const { env, keys, withheld } = environmentFor(own, passEnv, changes)
  const secrets = secretsOf(env, namesToMask(env))
  const mask = (text: string): string => maskText(text, secrets)
  checkDirectory(cwd)
  // Looking first tells "not installed" from an exit code of 127.
  const executable = which.sync(command, { path: env.PATH || '/dev/null', nothrow: true })
  if (!executable) throw new Error(`${command} was not found, or is not executable; ${install}`)

  let tree: ReturnType<typeof processes.spawn> | undefined
  const spawn = (all: string[], folder: string, onOutput: OnOutput): ReturnType<Launch> => {
    request.signal.throwIfAborted()
    const errors = createOutputLog({ memoryBytes: 64 * 1024 })
    tree = processes.spawn({
      script: 'exec "$@"',
      args: [resolve(executable), ...all],
      cwd: folder,
      env: { ...env, ...depthEnvironment(request.maxDepth, env.PATH) },
      input: 'socket',
      graceMs: defaultGraceMs,
      onOutput,
      onErrorOutput: errors.write,
    })
    const ended = tree.ended.then(
      (ending) => {
        const how = describeExit(ending)
        const lastWords = redact(mask(errors.text().text), env).trim().slice(-300)
        return new Error(`${product.name} ended without an answer (${how})${lastWords && `: ${lastWords}`}`)
      },
      (error: unknown) => new Error(`could not start ${command}: ${messageOf(error)}`),
    )
    // A program that never started has no stdin, and `ended` says why.
    return { stdin: (tree.stdin ?? new PassThrough()).on('error', () => {}), ended }
  }

  const query: Program['query'] = async (all, folder) => {
    const chunks: Buffer[] = []
    const { stdin, ended } = spawn(all, folder, (bytes) => void chunks.push(Buffer.from(bytes)))
    stdin.end()
    const exit = await ended
    return { output: Buffer.concat(chunks).toString(), exit }
  }
  const converse = async (): Promise<SubagentAnswer> => {
    const all = [...(await product.args({ cwd, env, args, keys, query })), ...args]
    return product.converse((onOutput) => spawn(all, cwd, onOutput), request)
  }

  const result = converse().then(
    (given) => (typeof given === 'string' ? mask(given) : { ...given, answer: mask(given.answer) }),
    (error: unknown) => {
      const message = redact(mask(messageOf(error)), env)
      const missed = message.match(/\w+/g)?.find((word) => withheld.includes(word))
      throw new Error(
        missed ? `${missed} was withheld, as passEnv (--pass-env) does not name it; ${message}` : message,
      )
    },
  )
  const dispose = async (): Promise<void> => {
    if (!tree?.stdin) return
    const { stdin, stop, ended } = tree
    if (request.signal.aborted) stop()
    request.signal.addEventListener('abort', () => stop())
    stdin.end()
    await within(exitWaitMs, ended)
    stop()
    const { survivors } = await ended
    if (survivors.length > 0)
      throw new Error(`could not stop pid ${survivors.join(', ')}; work may be orphaned`)
  }
  return { result, dispose }
}
