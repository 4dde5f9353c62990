import type { Socket } from 'node:net'
import { resolve } from 'node:path'
import type { ResultPromise } from 'execa'
import which from 'which'
import { helperEnv } from './helper-programs.js'
import { launch } from './launch.js'
import { leaderOf } from './leader-script.js'

export interface BashOptions {
  /** Bash source, with `args` as its positional parameters. */
  script: string
  args?: readonly string[]
  cwd: string | undefined
  /** The whole environment. */
  env: NodeJS.ProcessEnv
  /** Puts a launcher, such as a sandbox's, round the script's shell. It may take descriptors from this number on. */
  wrap?: ((command: Command, firstDescriptor: number) => Command) | undefined
}

/** `shell` starts with `cwd`, `env` and the further descriptors, and runs `argv` as the job's leader. */
export interface Command extends Pick<BashOptions, 'cwd' | 'env'> {
  shell: string
  argv: readonly string[]
  descriptors: readonly number[]
}

export interface Streams {
  /** A descriptor is a terminal's. A `pipe` is one that the shell makes itself. */
  input: 'none' | 'socket' | 'pipe' | number
  outputFd: number
  errorFd: number
}

export interface Bash {
  child: ResultPromise
  /** The host's ends of what the shell reads. */
  inputs: Socket[]
  /** For a `LeaderLine`. */
  socket: Socket
}

/** Linux refuses an argument of 128 KiB. A longer script goes through descriptor 5. */
const longestArgumentBytes = 100_000
const scriptFromDescriptor = 'eval "$(command -p dd bs=65536 <&5 2>/dev/null)" 5<&-'

let bash: string | undefined

/** Starts a new session, whose leader waits for the host and then runs the script in a fresh shell. */
export function spawnBash(options: BashOptions, tag: number | undefined, streams: Streams): Bash {
  const { script, args = [], cwd, env, wrap } = options
  const { input, outputFd, errorFd } = streams
  bash ??= findBash()
  const long = Buffer.byteLength(script) > longestArgumentBytes
  const argv = [bash, '--norc', '-c', '--', long ? scriptFromDescriptor : script, 'bash', ...args]
  const stdin = typeof input === 'number' ? input : input === 'socket' ? 'pipe' : 'ignore'
  // The leader uses descriptor 4 itself.
  const stdio = [stdin, outputFd, errorFd, 'pipe', 'ignore', long ? Buffer.from(script) : 'ignore'] as const
  const plain: Command = { shell: bash, argv, cwd, env, descriptors: [] }
  const command = wrap?.(plain, stdio.length) ?? plain
  const kind = typeof input === 'number' ? 'terminal' : input === 'pipe' ? 'pipe' : 'other'
  const leader = leaderOf([...restoreShellOptions(command.env), ...command.argv], kind, tag)
  const child = launch(command.shell, leader.args, {
    cwd: command.cwd,
    env: { ...command.env, ...leader.env },
    stdio: [...stdio, ...command.descriptors],
  })
  const [inputSocket, , , socket, , scriptInput] = child.stdio as unknown as (Socket | null)[]
  return { child, socket: socket!, inputs: [inputSocket, scriptInput].filter((each) => !!each) }
}

function findBash(): string {
  const found = which.sync('bash', {
    path: [process.env.PATH || [], helperEnv.PATH].flat().join(':'),
    nothrow: true,
  })
  if (!found) throw new Error('bash was not found on PATH')
  return resolve(found)
}

/** The leader replaces these two variables with its own options, `privileged` among them. */
function restoreShellOptions(env: NodeJS.ProcessEnv): string[] {
  const names = ['SHELLOPTS', 'BASHOPTS'].filter((name) => env[name] !== undefined)
  return names.length > 0 ? ['/usr/bin/env', ...names.map((name) => `${name}=${env[name]}`)] : []
}
