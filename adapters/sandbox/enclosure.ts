import { spawnSync } from 'node:child_process'
import { isAbsolute, resolve } from 'node:path'
import { JobError } from '../../actors/index.js'
import { attempt } from '../flow/attempt.js'
import type { ProcessHost } from '../process/process-host.js'
import type { Wrap } from '../process/spawn-bash.js'
import { oneLine } from '../text/wording.js'
import { bubblewrap } from './bubblewrap.js'
import { cacheVariables } from './caches.js'
import { explainDenial } from './denials.js'
import { GitWatch } from './git-watch.js'
import type { Launcher } from './launcher.js'
import { Layout } from './layout.js'
import type { Placed } from './options.js'
import { realPath } from './paths.js'
import { policyOf, type Policy } from './policy.js'
import { seatbelt } from './seatbelt.js'
import { TrackedFiles } from './tracked-files.js'

const launchers: Partial<Record<NodeJS.Platform, Launcher>> = { linux: bubblewrap, darwin: seatbelt }

function launcher(): Launcher {
  const found = launchers[process.platform]
  if (found) return found
  throw new JobError('unsupported', `nothing was run: there is no sandbox for ${process.platform}`)
}

/** One that failed is made again, so a remedy works with no restart. */
const passedTrials = new Set<string>()

/** Throws, with the remedy, if this machine cannot give this sandbox. */
export function enforceable(sandbox: Placed): Policy {
  const policy = policyOf(sandbox)
  const [program = '', ...args] = launcher().trial(policy)
  const trial = [program, ...args].join(' ')
  if (passedTrials.has(trial)) return policy
  const { status, error, stdout, stderr } = spawnSync(program, args, { cwd: '/', env: {}, timeout: 30_000 })
  if (status !== 0) {
    const output = error?.message ?? oneLine(`${String(stderr)} ${String(stdout)}`, 300)
    const remedy = error ? 'Check that it can be run' : launcher().remedy(output, program)
    throw new JobError('unsupported', `nothing was run: the sandbox cannot start here (${output}). ${remedy}`)
  }
  passedTrials.add(trial)
  return policy
}

/** The sandbox of one command. Give `wrap` to the spawn, and call `close` once the whole tree has gone. */
export class Enclosure {
  #made: { layout: Layout; cwd: string; git: GitWatch; tracked: TrackedFiles } | undefined

  constructor(
    readonly host: ProcessHost,
    readonly policy: Policy,
    readonly commandText = '',
  ) {}

  readonly wrap: Wrap = (command, firstDescriptor) => {
    const { host, policy } = this
    const scratch = policy.shared.flatMap((folder) => attempt(() => host.scratchRootIn(folder)) ?? [])
    const layout = new Layout(policy, scratch)
    const cwd = resolve(command.cwd ?? '.')
    this.#made = { layout, cwd, git: new GitWatch(layout.gitFolders), tracked: new TrackedFiles(layout) }
    const env = { ...this.#withCaches(layout, command.env), ...command.leaderEnv }
    return launcher().prepare({ layout, cwd, env, firstDescriptor })
  }

  /** Why the command never began, from what the launcher printed. */
  failure(output: string): string {
    const folder = /Can't chdir to (.*): /.exec(output)?.[1]
    return folder
      ? `the sandbox has no working directory ${folder}`
      : `the sandbox failed: ${oneLine(output, 300)}`
  }

  /** What the sandbox refused the command that printed this. */
  denial(output: string, failed: boolean): string | undefined {
    if (!this.#made) return undefined
    const { layout, cwd, git, tracked } = this.#made
    const removed = git.removeCommondir()
    if (removed) return `the sandbox removed ${removed}, which would give git another configuration`
    return explainDenial(layout, cwd, output, failed, {
      files: tracked.leftBehind(),
      config: git.unsavedConfig(),
    })
  }

  readonly close = (): void => this.#made?.git.close()

  /** A folder that the command's variables choose stands if it can be written in. */
  #withCaches(layout: Layout, env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
    const { home, cache, repository, workspace } = this.policy
    if (!cache) return env
    const serves = (folder?: string) => folder && (!isAbsolute(folder) || layout.canWrite(realPath(folder)))
    const variables = cacheVariables(home, cache, repository?.tree ?? workspace, this.commandText)
    return { ...env, ...Object.fromEntries(Object.entries(variables).filter(([name]) => !serves(env[name]))) }
  }
}
