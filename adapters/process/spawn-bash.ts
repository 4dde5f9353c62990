import type { Socket } from 'node:net'
import { resolve } from 'node:path'
import type { ResultPromise } from 'execa'
import which from 'which'
import { helperEnv } from './helper-programs.js'
import { launch } from './launch.js'
import { innerLeaderOf, leaderOf, outerLeaderOf } from './leader-script.js'

export interface BashOptions {
  /** Bash source, with `args` as its positional parameters. */
  script: string
  args?: readonly string[]
  cwd: string | undefined
  /** The whole environment. */
  env: NodeJS.ProcessEnv
  wrap?: Wrap | undefined
}

/** Gives a launcher, such as a sandbox's, that runs a program in `cwd` with `env` and then `leaderEnv` added. */
export type Wrap = (
  command: Pick<BashOptions, 'cwd' | 'env'> & { leaderEnv: NodeJS.ProcessEnv },
  firstDescriptor: number,
) => Wrapped

/** How to start the launcher. The program's command line follows `argv`. */
export interface Wrapped extends Pick<BashOptions, 'cwd' | 'env'> {
  argv: readonly string[]
  /** Numbered from `firstDescriptor` on. Bytes are read from a socket. */
  descriptors: readonly (number | Uint8Array)[]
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
  const kind = typeof input === 'number' ? 'terminal' : input === 'pipe' ? 'pipe' : 'other'
  const command = [...restoreShellOptions(env), ...argv]
  let child: ResultPromise
  if (wrap) {
    const inner = innerLeaderOf(command, kind, tag)
    const launcher = wrap({ cwd, env, leaderEnv: inner.env }, stdio.length)
    const all = [...stdio, ...launcher.descriptors]
    const outer = outerLeaderOf([...launcher.argv, bash, ...inner.args], kind, tag, all.length)
    // The system's bash, as this one runs unconfined and a command may have written to a folder on PATH.
    const shell = which.sync('bash', { path: helperEnv.PATH })
    child = launch(shell, outer.args, {
      cwd: launcher.cwd,
      env: { ...launcher.env, ...outer.env },
      stdio: all,
    })
  } else {
    const leader = leaderOf(command, kind, tag)
    child = launch(bash, leader.args, { cwd, env: { ...env, ...leader.env }, stdio })
  }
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
