import { existsSync, statSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { builtFile } from '../package/built-file.js'
import { guardsOfRepository, guardsOfWorkTree, isGitFolder } from './git-guards.js'
import type { Guard } from './guard.js'
import { ancestorsOf, entriesOf } from './paths.js'
import type { Policy } from './policy.js'

/** Each can name hooks, MCP servers or tasks that an agent or an editor starts unasked. */
const agentSettings = ['.claude', '.codex', '.cursor', '.gemini', '.mcp.json', '.vscode']
/** These matter only to a project that has them. */
const otherSettings = [
  '.husky',
  '.idea',
  '.opencode',
  '.pre-commit-config.yaml',
  'lefthook.yml',
  'opencode.json',
]
const settings = new Set([...agentSettings, ...otherSettings])

/** Each command pays for the search, so it does not go through a whole tree. Submodules are found at any depth. */
const searchedLevels = 3

/** All that would run outside later. It is looked for anew before each command. */
export function* guardsOf({ workspace, writable, home }: Policy): Generator<Guard> {
  if (writable.length === 0) return
  yield* [...ownCode(), process.execPath].map((path) => ({ path }))
  if (writable.includes(workspace)) {
    for (const name of agentSettings) yield { path: join(workspace, name), standIn: 'folder' }
    yield* guardsOfWorkTree(workspace, home)
  }
  // The host may have named a single file or socket.
  for (const folder of writable.filter((path) => statSync(path).isDirectory())) {
    // A repository further up may keep its hooks down here.
    const trees = ancestorsOf(folder).filter((tree) => existsSync(join(tree, '.git')))
    for (const tree of trees) yield* guardsOfWorkTree(tree, home)
    yield* search(folder, searchedLevels, home)
  }
}

function* search(folder: string, levels: number, home: string): Generator<Guard> {
  if (folder.endsWith('.git') && isGitFolder(folder))
    return yield* guardsOfRepository(folder, dirname(folder), home)
  const entries = entriesOf(folder)
  if (!entries) yield { path: folder, isUnreadable: true }
  for (const entry of entries ?? []) {
    const { name } = entry
    if (name === '.git') yield* guardsOfWorkTree(folder, home)
    else if (settings.has(name)) yield { path: join(folder, name) }
    else if (levels > 0 && entry.isDirectory() && name !== 'node_modules') {
      yield* search(join(folder, name), levels - 1, home)
    }
  }
}

/** The folder that holds this package and its dependencies: the outermost node_modules, or a clone. */
export function installation(): string {
  const built = builtFile('')
  return ancestorsOf(built).find((folder) => folder.endsWith('/node_modules')) ?? dirname(built)
}

/** What every keeper and the next host load. */
function ownCode(): string[] {
  const folder = installation()
  if (folder.endsWith('/node_modules')) return [folder]
  return ['dist', 'node_modules', 'package.json'].map((name) => join(folder, name))
}
