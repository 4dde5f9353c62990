import { execa, type Options, type ResultPromise } from 'execa'
import { helperEnv } from './fifo.js'
import { findExecutable } from './find-executable.js'
import type { Watch } from './watchdog.js'

export interface BashOptions {
  /** Bash source, with `args` as its positional parameters. */
  script: string
  args?: readonly string[]
  cwd: string | undefined
  /** The whole environment. */
  env: NodeJS.ProcessEnv
  stdin: boolean
}

/** Linux refuses an argument of 128 KiB. A longer script goes through descriptor 4. */
const longestArgumentBytes = 100_000
const scriptFromDescriptor = 'eval "$(command -p cat <&4)" 4<&-'

let bash: string | undefined

/** Starts a new session whose shell runs the watchdog's prelude, and then becomes a fresh shell for the script. */
export function spawnBash(
  options: BashOptions,
  watch: Watch,
  stdoutFd: number,
  stderrFd: number,
): ResultPromise {
  const { script, args = [], cwd, env, stdin } = options
  bash ??= findExecutable('bash', process.env.PATH) ?? findExecutable('bash', helperEnv.PATH)
  if (!bash) throw new Error('bash was not found on PATH')
  const long = Buffer.byteLength(script) > longestArgumentBytes
  // Without --norc, bash takes a socket on stdin for a remote login and reads ~/.bashrc.
  const first = ['--norc', '-pc', `${watch.prelude}; exec "$@"`, 'bash', ...restoreShellOptions(env)]
  const second = [bash, '--norc', '-c', '--', long ? scriptFromDescriptor : script, 'bash', ...args]
  // execa's types allow only small descriptor numbers, though it takes any.
  const stdio = [
    stdin ? 'pipe' : 'ignore',
    stdoutFd,
    stderrFd,
    watch.fd,
    ...(long ? [Buffer.from(script)] : []),
  ]
  const settings = { stdio, cwd, env, extendEnv: false, detached: true, buffer: false, reject: false }
  return execa(bash, [...first, ...second], settings as unknown as Options)
}

/** The shell that runs the prelude replaces these two variables with its own options, `privileged` among them. */
function restoreShellOptions(env: NodeJS.ProcessEnv): string[] {
  const names = ['SHELLOPTS', 'BASHOPTS'].filter((name) => env[name] !== undefined)
  return names.length > 0 ? ['/usr/bin/env', ...names.map((name) => `${name}=${env[name]}`)] : []
}
