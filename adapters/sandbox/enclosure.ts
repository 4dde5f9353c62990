import { createHash } from 'node:crypto'
import { closeSync } from 'node:fs'
import { isAbsolute, join, resolve } from 'node:path'
import which from 'which'
import { JobError } from '../../actors/index.js'
import { makeFolder } from '../disk/make-folder.js'
import { helperEnv } from '../process/helper-programs.js'
import type { ProcessHost } from '../process/process-host.js'
import type { Command } from '../process/spawn-bash.js'
import { oneLine } from '../text/wording.js'
import { bubblewrap } from './bubblewrap.js'
import type { Launcher, Prepared } from './launcher.js'
import type { Placed } from './options.js'
import { isWithin } from './paths.js'
import { policyOf, type Policy } from './policy.js'
import { seatbelt } from './seatbelt.js'

const launchers: Partial<Record<NodeJS.Platform, Launcher>> = { linux: bubblewrap, darwin: seatbelt }

/** These tools fail when they cannot write to their cache, and what is cached may run outside later. */
const caches = { npm_config_cache: 'npm-cache', GOCACHE: 'go-cache', UV_CACHE_DIR: 'uv-cache' }

/** Node passes on what it inherited under a high number, and a descriptor works whatever the sandbox says of its file. */
const closeFrom = (first: number): string =>
  `for fd in /dev/fd/*; do fd=\${fd##*/}; [ "$fd" -lt ${first} ] || eval "exec $fd<&-"; done; exec "$@"`

function launcher(): Launcher {
  const found = launchers[process.platform]
  if (found) return found
  throw new JobError('unsupported', `nothing was run: there is no sandbox for ${process.platform}`)
}

/** Throws if this machine cannot give this sandbox. */
export function enforceable(sandbox: Placed): Policy {
  const policy = policyOf(sandbox)
  launcher().find(policy)
  return policy
}

/** The sandbox of one command. Give `wrap` to the spawn, and call `close` once the whole tree has gone. */
export class Enclosure {
  readonly #cleanUps: (() => void)[] = []
  #prepared: Prepared | undefined

  constructor(
    readonly host: ProcessHost,
    readonly policy: Policy,
  ) {}

  readonly wrap = (command: Command, firstDescriptor: number): Command => {
    const { host, policy } = this
    const descriptors: number[] = []
    // The spawn is over by then.
    queueMicrotask(() => descriptors.forEach((fd) => closeSync(fd)))
    const { argv, cwd, temporary } = (this.#prepared = launcher().prepare({
      host,
      policy,
      cwd: resolve(command.cwd ?? '.'),
      temporary: temporaryFolder(host, policy),
      pass: (fd) => String(firstDescriptor + descriptors.push(fd) - 1),
      atEnd: (cleanUp) => this.#cleanUps.push(cleanUp),
    }))
    // Under its own name, a variable such as LD_PRELOAD would act on the launcher. As an argument, anyone could read it.
    const env = Object.fromEntries(
      assignments(command.env, policy, temporary).map((text, index) => [`V${index}`, text]),
    )
    const unpack = ['-i', '--', ...Object.keys(env).map((name) => `\${${name}}`)].join(' ')
    const shell = which.sync('bash', { path: helperEnv.PATH })
    const closing = [shell, '--norc', '-pc', closeFrom(firstDescriptor + descriptors.length), 'bash']
    return { shell, argv: [...closing, ...argv, '-S', unpack, ...command.argv], cwd, env, descriptors }
  }

  /** Why the command never ran, if this exit and this output were the launcher's own. */
  failure(exitCode: number | undefined, output: string): string | undefined {
    if (exitCode === undefined || this.#prepared?.reachedCommand(exitCode, output) !== false) return undefined
    const folder = /Can't chdir to (.*): /.exec(output)?.[1]
    if (folder) return `the sandbox has no working directory ${folder}`
    return `the sandbox failed: ${oneLine(output, 300)}; it needs ${launcher().needs}`
  }

  readonly close = (): void => {
    for (const cleanUp of this.#cleanUps.splice(0)) cleanUp()
  }
}

/** Commands with the same folders share it, so that one can read what another wrote. It goes with the host. */
function temporaryFolder(host: ProcessHost, { workspace, writable, network }: Policy): string {
  const name = createHash('sha256')
    .update(JSON.stringify([workspace, writable, network]))
    .digest('hex')
  const folder = join(host.scratchFolder(), `tmp-${name.slice(0, 12)}`)
  makeFolder(folder)
  return folder
}

function assignments(env: NodeJS.ProcessEnv, { writable }: Policy, temporary: string): string[] {
  const all: NodeJS.ProcessEnv = { ...env }
  if (all.TMPDIR === process.env.TMPDIR) all.TMPDIR = temporary
  for (const [name, folder] of Object.entries(caches)) {
    const chosen = all[name]
    const serves =
      chosen && (!isAbsolute(chosen) || [...writable, temporary].some((each) => isWithin(each, chosen)))
    if (!serves) all[name] = join(temporary, folder)
  }
  return Object.entries(all).flatMap(([name, value]) => (value === undefined ? [] : `${name}=${value}`))
}
