import type { Socket } from 'node:net'
import { resolve } from 'node:path'
import type { ResultPromise } from 'execa'
import which from 'which'
import { makeInputPipe } from './input-pipe.js'
import { helperEnv, launch } from './launch.js'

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

/** `shell` starts with `cwd`, `env` and the further descriptors, and becomes `argv` when the gate opens. */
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
  /** The script runs once this gets a line. If it closes first, as when the host dies, the shell leaves. */
  gate: Socket
}

/** Linux refuses an argument of 128 KiB. A longer script goes through descriptor 4. */
const longestArgumentBytes = 100_000
const scriptFromDescriptor = 'eval "$(command -p cat <&4)" 4<&-'

/**
 * A session leader's exit hangs up on its terminal's foreground group, which would cut short every clean-up and end
 * what the command left running. So this shell stays the leader, runs the command in the foreground as a login shell
 * would, and takes the terminal back before it leaves. Nobody could resume a suspended command, so it does that too.
 */
const leadTerminal = `{
trap : HUP QUIT TERM; exec 2>/dev/null 3<&-
"$@" 2>&1; code=$?
while [ $code -gt 128 ] && [ -n "$(jobs -s)" ]; do fg >/dev/null; code=$?; done
exit $code
}`

let bash: string | undefined

/** Starts a new session whose shell takes the tag, waits at the gate, and becomes a fresh shell for the script. */
export function spawnBash(options: BashOptions, tag: number | undefined, streams: Streams): Bash {
  const { script, args = [], cwd, env, wrap } = options
  const { input, outputFd, errorFd } = streams
  // Where there is no tag, only its group shows what is the job's, so the command must stay in that.
  const leads = typeof input === 'number' && tag !== undefined
  bash ??= findBash()
  const long = Buffer.byteLength(script) > longestArgumentBytes
  const setTag = tag === undefined ? '' : `ulimit -S -m ${tag} 2>/dev/null; `
  const atGate = `${setTag}${input === 'pipe' ? makeInputPipe : ''}TMOUT= read -ru 3 _`
  const prelude = `${atGate} && ${leads ? leadTerminal : 'exec "$@" 3<&-'}`
  // Without --norc, bash takes a socket on stdin for a remote login and reads ~/.bashrc.
  const first = ['--norc', leads ? '-pmc' : '-pc', prelude, 'bash']
  const second = [bash, '--norc', '-c', '--', long ? scriptFromDescriptor : script, 'bash', ...args]
  const rest = long ? [Buffer.from(script)] : []
  const stdin = typeof input === 'number' ? input : input === 'socket' ? 'pipe' : 'ignore'
  const stdio = [stdin, outputFd, errorFd, 'pipe', ...rest] as const
  const plain: Command = { shell: bash, argv: second, cwd, env, descriptors: [] }
  const { shell, argv, descriptors, ...place } = wrap?.(plain, stdio.length) ?? plain
  const child = launch(shell, [...first, ...restoreShellOptions(place.env), ...argv], {
    ...place,
    stdio: [...stdio, ...descriptors],
  })
  const [inputSocket, , , gate, scriptInput] = child.stdio as unknown as (Socket | null)[]
  return { child, gate: gate!, inputs: [inputSocket, scriptInput].filter((socket) => !!socket) }
}

function findBash(): string {
  const found = which.sync('bash', {
    path: [process.env.PATH || [], helperEnv.PATH].flat().join(':'),
    nothrow: true,
  })
  if (!found) throw new Error('bash was not found on PATH')
  return resolve(found)
}

/** The shell that runs the prelude replaces these two variables with its own options, `privileged` among them. */
function restoreShellOptions(env: NodeJS.ProcessEnv): string[] {
  const names = ['SHELLOPTS', 'BASHOPTS'].filter((name) => env[name] !== undefined)
  return names.length > 0 ? ['/usr/bin/env', ...names.map((name) => `${name}=${env[name]}`)] : []
}
