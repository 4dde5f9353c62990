import { mkdirSync } from 'node:fs'
import { homedir, tmpdir } from 'node:os'
import { resolve } from 'node:path'
import { JobError } from '../../actors/index.js'
import { privateFolders, stateFolders, userFolder } from '../disk/private-folders.js'
import { attempt } from '../flow/attempt.js'
import { expandHome } from '../options/expand-home.js'
import type { Placed } from './options.js'
import { existing, follow, isWithin } from './paths.js'

/** A sandbox in real paths. It is plain data, and means the same to a keeper as to its host. */
export interface Policy {
  workspace: string
  /** With the workspace, if that is writable. */
  writable: string[]
  hidden: string[]
  /** The temporary folders, which hold the files of other jobs and hosts. A workspace may lie within one. */
  shared: string[]
  home: string
  network: boolean
}

const refusal = (why: string): JobError => new JobError('invalid-job', `invalid sandbox: ${why}`)
const absolute = (path: string, from = '.'): string => resolve(from, expandHome(path))

/** Refuses a sandbox that would not hold. */
export function policyOf(sandbox: Placed): Policy {
  const { mode, hidden = [], network = true } = sandbox
  // Only what exists can be hidden, and a host may start while the command runs.
  attempt(() => mkdirSync(userFolder(), { mode: 0o700 }))
  const folders = [sandbox.workspace, ...(sandbox.writable ?? [])].map((path) => {
    const destination = follow(absolute(path))
    if (destination.found !== 'all') throw refusal(`${absolute(path)} does not exist, or cannot be entered`)
    return destination
  })
  const others = stateFolders().map(({ folder }) => folder)
  const policy: Policy = {
    workspace: folders[0]!.path,
    writable: [...new Set(folders.slice(mode === 'read-only' ? 1 : 0).map(({ path }) => path))],
    hidden: existing([userFolder(), ...privateFolders, ...others, ...hidden.map((path) => absolute(path))]),
    shared: existing(['/tmp', tmpdir()]),
    home: existing([homedir()])[0] ?? homedir(),
    network,
  }

  const isWritable = (path: string) => policy.writable.some((folder) => isWithin(folder, path))
  if (isWritable(policy.home)) {
    const why = 'its start-up files run outside the sandbox'
    throw refusal(
      `the home folder would be writable, and ${why}; choose a project's folder, with cwd or --cwd`,
    )
  }
  for (const { path, links } of folders) {
    const link = links.find(isWritable)
    if (link) throw refusal(`a command could redirect the link ${link}; give the real path, ${path}`)
    if (policy.shared.includes(path))
      throw refusal(`${path} holds the files of other jobs; choose a folder in it`)
    const cover = policy.hidden.find((folder) => isWithin(folder, path))
    if (cover) throw refusal(`${path} is out of reach, because ${cover} is hidden`)
  }
  return policy
}

/** The same sandbox for a process whose paths start from another folder. */
export function rootedAt(folder: string, sandbox: Placed): Placed {
  const rooted = (paths: readonly string[] = []) => paths.map((path) => absolute(path, folder))
  const { workspace, writable, hidden } = sandbox
  return {
    ...sandbox,
    workspace: absolute(workspace, folder),
    writable: rooted(writable),
    hidden: rooted(hidden),
  }
}

/** What both allow. It refuses a folder that only `asked` has, rather than leave it out unannounced. */
export function narrowed(own: Placed, asked: Placed): Placed {
  const [mine, theirs] = [rootedAt('.', own), rootedAt('.', asked)]
  const isSame = (one: string, other: string) => follow(one).path === follow(other).path
  const granted = (allowed: readonly string[], path: string): string => {
    const found = allowed.find((folder) => isSame(folder, path))
    if (found) return found
    throw refusal(
      `it asks for ${path}, but the sandbox that is set here has only ${allowed.join(', ') || 'none'}`,
    )
  }
  return {
    mode: own.mode === 'read-only' ? own.mode : asked.mode,
    workspace: granted([mine.workspace], theirs.workspace),
    writable: theirs.writable!.map((path) => granted(mine.writable!, path)),
    hidden: [...mine.hidden!, ...theirs.hidden!],
    network: own.network !== false && asked.network !== false,
  }
}
