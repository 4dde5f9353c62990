// Besides git's settings, what would run outside the sandbox with nobody asking for it.
import { dirname, join } from 'node:path'
import { builtFile } from '../package/built-file.js'
import { ancestorsOf, entriesOf, isWithin } from './paths.js'
import type { Policy } from './policy.js'

/** Each can name hooks or MCP servers that a coding agent starts. */
const settings = ['.claude', '.codex', '.cursor', '.gemini', '.opencode', 'opencode.json', '.mcp.json']

export function agentSettingsOf({ workspace, repository, home }: Policy): string[] {
  const root = repository?.tree ?? workspace
  return [home, ...ancestorsOf(workspace).filter((folder) => isWithin(root, folder)), workspace]
    .flatMap((folder) => settings.map((name) => join(folder, name)))
    .flatMap((path) => [path, ...linkedSettingsIn(path)])
}

function linkedSettingsIn(folder: string): string[] {
  return entriesOf(folder)
    .filter((entry) => entry.isSymbolicLink() && /\.(?:json|toml)$/.test(entry.name))
    .map(({ name }) => join(folder, name))
}

/** The folders in a guarded one that nothing is loaded from: Claude Code's worktrees, and the caches of bundlers. */
export function exceptionsIn(guarded: string): string[] {
  const isException = (path: string) =>
    /\/\.claude\/worktrees$|\/node_modules\/\.(?:cache|vite)[^/]*$/.test(path)
  return entriesOf(guarded)
    .flatMap((entry) => (entry.isDirectory() ? join(guarded, entry.name) : []))
    .filter(isException)
}

/** The folder that holds this package and its dependencies: the outermost node_modules, or a clone. */
export function installation(): string {
  const built = builtFile('')
  return ancestorsOf(built).find((folder) => folder.endsWith('/node_modules')) ?? dirname(built)
}

/** What every keeper and the next host load. */
export function ownCode(): string[] {
  const folder = installation()
  const parts = folder.endsWith('/node_modules') ? [''] : ['dist', 'node_modules', 'package.json']
  return [process.execPath, ...parts.map((name) => join(folder, name))]
}
