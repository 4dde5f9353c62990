import { resolve } from 'node:path'
import { PassThrough, type Writable } from 'node:stream'
import { createOutputLog } from '../../../actors/index.js'
import { checkLimits, checkList, checkText } from '../../checks.js'
import { redact } from '../../credentials.js'
import { findExecutable } from '../../process/find-executable.js'
import type { OnOutput } from '../../process/output-pipe.js'
import { defaultGraceMs, describeExit, processes } from '../../process/process-host.js'
import { messageOf } from '../../text.js'
import { within } from '../../within.js'
import { checkDirectory } from '../shell/options.js'
import { depthEnvironment } from './depth.js'
import type { SubagentAnswer, SubagentProvider, SubagentRequest, SubagentRun } from './provider.js'

export interface ProgramOptions {
  name?: string | undefined
  description?: string | undefined
  /** The executable: a name on PATH, or a path. */
  command?: string | undefined
  /** Further arguments for it. */
  args?: readonly string[] | undefined
  /** Default: the host's working directory. */
  cwd?: string | undefined
  /** Changes to the host's environment, which the program gets whole. `undefined` removes a variable. */
  env?: Readonly<Record<string, string | undefined>> | undefined
  /** The deadline of each run. Default: 30 minutes. */
  timeoutMs?: number | undefined
}

/** What is particular to one product. The user's options override its name, description and command. */
export interface Product {
  name: string
  description: string
  command: string
  args: readonly string[]
  env?: ProgramOptions['env']
  /** What to do if the executable is missing. */
  install: string
  converse(launch: Launch, request: SubagentRequest): Promise<SubagentAnswer>
}

/** Starts the program. `ended` resolves once its whole tree is gone, with words for an exit that came too soon. */
export type Launch = (onOutput: OnOutput) => { stdin: Writable; ended: Promise<Error> }

/** A program that has answered may still be tidying its workspace. */
const exitWaitMs = 5000

/** A provider that runs the user's own executable, and ends its whole process tree however the run ends. */
export function programProvider(product: Product, options: ProgramOptions): SubagentProvider {
  const { name = product.name, description = product.description, timeoutMs = 30 * 60_000 } = options
  const command = options.command ?? product.command
  checkText('command', command)
  checkText('name', name)
  checkList('args', options.args ?? [])
  checkLimits({ timeoutMs })
  return {
    name,
    description,
    timeoutMs,
    start: (request) => start({ ...product, command }, options, request),
  }
}

function start(product: Product, options: ProgramOptions, request: SubagentRequest): SubagentRun {
  const { command, install } = product
  const cwd = resolve(options.cwd ?? '.')
  const env: NodeJS.ProcessEnv = { ...process.env, ...product.env, ...options.env }
  checkDirectory(cwd)
  const executable = findExecutable(command, env.PATH)
  if (!executable) throw new Error(`${command} was not found, or is not executable; ${install}`)

  let tree: ReturnType<typeof processes.spawn> | undefined
  const launch: Launch = (onOutput) => {
    request.signal.throwIfAborted()
    const errors = createOutputLog({ memoryBytes: 64 * 1024 })
    tree = processes.spawn({
      script: 'exec "$@"',
      args: [executable, ...product.args, ...(options.args ?? [])],
      cwd,
      env: { ...env, ...depthEnvironment(request.maxDepth, env.PATH) },
      stdin: true,
      graceMs: defaultGraceMs,
      onOutput,
      onErrorOutput: errors.write,
    })
    const ended = tree.ended.then(
      (ending) => {
        const how = describeExit(ending)
        const lastWords = redact(errors.text().text, env).trim().slice(-300)
        return new Error(`${product.name} ended without an answer (${how})${lastWords && `: ${lastWords}`}`)
      },
      (error: unknown) => new Error(`could not start ${command}: ${messageOf(error)}`),
    )
    // A program that never started has no stdin, and `ended` says why.
    return { stdin: (tree.stdin ?? new PassThrough()).on('error', () => {}), ended }
  }

  const result = product.converse(launch, request).catch((error: unknown) => {
    throw new Error(redact(messageOf(error), env))
  })
  const dispose = async (): Promise<void> => {
    if (!tree?.stdin) return
    const { stdin, stop, ended } = tree
    if (request.signal.aborted) stop()
    request.signal.addEventListener('abort', stop)
    stdin.end()
    await within(exitWaitMs, ended)
    stop()
    const { survivors } = await ended
    if (survivors.length > 0)
      throw new Error(`could not stop pid ${survivors.join(', ')}; work may be orphaned`)
  }
  return { result, dispose }
}
