import { spawnSync } from 'node:child_process'
import { mkdirSync } from 'node:fs'
import { homedir, tmpdir } from 'node:os'
import { resolve } from 'node:path'
import { JobError } from '../../actors/index.js'
import { privateFolders, stateFolders, userFolder } from '../disk/private-folders.js'
import { attempt } from '../flow/attempt.js'
import { expandHome } from '../options/expand-home.js'
import { downloadFolders, ownCache } from './caches.js'
import { credentialFiles } from './credential-files.js'
import type { Placed } from './options.js'
import { existing, follow, isWithin, realPath } from './paths.js'
import { repositoryOf, type Repository } from './repository.js'

/** A sandbox in real paths. It is plain data, and means the same to a keeper as to its host. */
export interface Policy {
  workspace: string
  repository: Repository | undefined
  /** The workspace and its repository's folders, unless they may only be read. */
  project: string[]
  /** The machine's temporary folders. */
  shared: string[]
  /** Those of them that commands may write in. */
  temporary: string[]
  /** The cache that only sandboxes use. It is one of `caches`. */
  cache: string | undefined
  caches: string[]
  credentials: string[]
  /** These four are as the person named them. */
  writable: string[]
  readOnly: string[]
  readable: string[]
  hidden: string[]
  home: string
  network: boolean
}

const refusal = (why: string): JobError => new JobError('invalid-job', `invalid sandbox: ${why}`)
const absolute = (path: string, from = '.'): string => resolve(from, expandHome(path))

/** Refuses a sandbox that would not hold. */
export function policyOf(sandbox: Placed): Policy {
  const { mode, network = true } = sandbox
  const named = rootedAt('.', sandbox)
  // Only what exists can be hidden, and a host may start while the command runs.
  attempt(() => mkdirSync(userFolder(), { mode: 0o700 }))
  const folders = [named.workspace, ...named.writable].map((path) => {
    const destination = follow(path)
    if (!destination.exists) throw refusal(`${path} does not exist, or cannot be entered`)
    return destination
  })
  const [workspace = '', ...writable] = folders.map(({ path }) => path)
  const home = realPath(resolve(homedir()))
  const shared = temporaryFolders().filter((folder) => folder !== home && folder !== '/')
  const others = stateFolders().map(({ folder }) => folder)
  const hidden = existing([userFolder(), ...privateFolders, ...others, ...named.hidden])
  const mayWrite = mode !== 'read-only'
  const isWritable = (path: string) =>
    [...(mayWrite ? [workspace] : []), ...writable].some((folder) => isWithin(folder, path))

  if (isWritable(home)) {
    const why = 'its start-up files run outside the sandbox'
    throw refusal(
      `the home folder would be writable, and ${why}; choose a project's folder, with cwd or --cwd`,
    )
  }
  if (shared.includes(workspace))
    throw refusal(`${workspace} holds the files of other jobs; choose a folder in it`)
  const repository = repositoryOf(workspace)
  const around = repository ? [repository.tree, ...(repository.pointsBack ? [repository.common] : [])] : []
  const project = mayWrite ? [workspace, ...around.filter((folder) => !isWithin(folder, home))] : []
  const isRedirectable = (link: string) =>
    [...project, ...writable].some((folder) => isWithin(folder, link)) ||
    shared.some((folder) => isWithin(folder, link) && !(isWithin(folder, home) && isWithin(home, link)))
  for (const { path, links } of folders) {
    const link = links.find(isRedirectable)
    if (link) throw refusal(`a command could redirect the link ${link}; give the real path, ${path}`)
    const cover = hidden.find((folder) => isWithin(folder, path))
    if (cover) throw refusal(`${path} is out of reach, because ${cover} is hidden`)
  }

  const usable = (paths: string[]) =>
    existing(paths.filter((path) => !follow(path).links.some(isRedirectable))).filter(
      (path) => !isWithin(path, home),
    )
  const own = usable([ownCache(home, mode)])
  return {
    workspace,
    repository: repository && !shared.includes(repository.tree) ? repository : undefined,
    project,
    shared,
    temporary: shared,
    cache: own[0],
    caches: [...own, ...usable(mayWrite ? downloadFolders(home) : [])],
    credentials: existing(credentialFiles(home)),
    writable,
    readOnly: existing(named.readOnly),
    readable: existing(named.readable),
    hidden,
    home,
    network,
  }
}

let foldersOfMac: string[] | undefined

/** Apple's programs use the user's own two folders, whatever TMPDIR says. */
function temporaryFolders(): string[] {
  const ask = (name: string) =>
    spawnSync('/usr/bin/getconf', [name], { encoding: 'utf8' }).stdout?.trim() || []
  foldersOfMac ??=
    process.platform === 'darwin' ? ['DARWIN_USER_TEMP_DIR', 'DARWIN_USER_CACHE_DIR'].flatMap(ask) : []
  return existing(['/tmp', tmpdir(), ...foldersOfMac])
}

/** The same sandbox for a process whose paths start from another folder. */
export function rootedAt(folder: string, sandbox: Placed) {
  const rooted = (paths: readonly string[] = []) => paths.map((path) => absolute(path, folder))
  const { workspace, writable, readOnly, readable, hidden } = sandbox
  return {
    ...sandbox,
    workspace: absolute(workspace, folder),
    writable: rooted(writable),
    readOnly: rooted(readOnly),
    readable: rooted(readable),
    hidden: rooted(hidden),
  }
}

/** What both allow. It refuses a folder that only `asked` has, rather than leave it out unannounced. */
export function narrowed(own: Placed, asked: Placed): Placed {
  const [mine, theirs] = [rootedAt('.', own), rootedAt('.', asked)]
  const isSame = (one: string, other: string) => realPath(one) === realPath(other)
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
    writable: theirs.writable.map((path) => granted(mine.writable, path)),
    readOnly: [...mine.readOnly, ...theirs.readOnly],
    readable: theirs.readable.map((path) => granted(mine.readable, path)),
    hidden: [...mine.hidden, ...theirs.hidden],
    network: own.network !== false && asked.network !== false,
  }
}
