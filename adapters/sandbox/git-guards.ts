// Everything that decides which programs git runs in a repository. Objects, refs and the index stay writable.
import { dirname, join, resolve } from 'node:path'
import { ownCommondir, type Guard } from './guard.js'
import { entriesOf, isFile, textOf } from './paths.js'

const mostIncludes = 100

/** By the one file that a command cannot take away. */
export const isGitFolder = (folder: string): boolean => isFile(join(folder, 'config'))

/** For a folder whose `.git` is a repository, a file that points to one, or missing. */
export function* guardsOfWorkTree(tree: string, home: string): Generator<Guard> {
  const dotGit = join(tree, '.git')
  if (isGitFolder(dotGit)) return yield* guardsOfRepository(dotGit, tree, home)
  yield { path: dotGit, standIn: 'folder' }
  const pointer = /^gitdir: (.+)/.exec(textOf(dotGit))?.[1]
  if (!pointer) return
  const own = resolve(tree, pointer)
  const common = resolve(own, textOf(join(own, 'commondir')).trim())
  if (!isGitFolder(common)) yield { path: own, standIn: 'folder' }
  else yield* guardsOfRepository(common, common === own ? tree : dirname(common), home)
}

export function* guardsOfRepository(git: string, mainTree: string, home: string): Generator<Guard> {
  const config = join(git, 'config')
  yield { path: config, standIn: 'file' }
  yield { path: join(git, 'hooks'), standIn: 'folder' }
  // This file would have git take its configuration and hooks from another folder.
  const commondir = join(git, 'commondir')
  yield { path: commondir, standIn: ['', ownCommondir].includes(textOf(commondir)) ? 'commondir' : 'file' }

  const trees = new Map([[git, mainTree]])
  for (const own of yield* foldersIn(join(git, 'worktrees'))) {
    const dotGit = resolve(own, textOf(join(own, 'gitdir')).trim())
    yield { path: join(own, 'commondir'), standIn: 'file' }
    yield* [{ path: join(own, 'gitdir') }, { path: dotGit }]
    trees.set(own, dirname(dotGit))
  }
  const usersFiles = [join(home, '.gitconfig'), join(home, '.config/git/config')]
  const standIn = /worktreeConfig/i.test(textOf(config)) ? 'file' : undefined
  for (const [own, tree] of trees) {
    const ownConfig = join(own, 'config.worktree')
    yield { path: ownConfig, standIn }
    for (const file of [...usersFiles, config, ownConfig]) yield* guardsNamedIn(file, tree, home)
    yield* guardsOfSubmodules(join(own, 'modules'), home)
  }
}

/** A submodule's name may hold slashes, so its repository lies at any depth. */
function* guardsOfSubmodules(modules: string, home: string): Generator<Guard> {
  for (const folder of yield* foldersIn(modules)) {
    if (!isGitFolder(folder)) yield* guardsOfSubmodules(folder, home)
    else {
      const tree = resolve(folder, valuesOf('worktree', join(folder, 'config'), home).at(-1) ?? '.')
      yield { path: join(tree, '.git') }
      yield* guardsOfRepository(folder, tree, home)
    }
  }
}

/** The folder of hooks that a configuration file chooses, and the files that it includes. */
function* guardsNamedIn(
  file: string,
  tree: string,
  home: string,
  seen = new Set<string>(),
): Generator<Guard> {
  for (const hooks of valuesOf('hooksPath', file, home))
    yield { path: resolve(tree, hooks), standIn: 'folder' }
  for (const value of valuesOf('path', file, home, /^include/i)) {
    const path = resolve(dirname(file), value)
    if (seen.has(path) || seen.size > mostIncludes) continue
    yield { path, standIn: 'file' }
    yield* guardsNamedIn(path, tree, home, seen.add(path))
  }
}

function valuesOf(key: string, file: string, home: string, section = /^core\b/i): string[] {
  const setting = new RegExp(`(?:^|\\])[ \\t]*${key}[ \\t]*=((?:"[^"\\n]*"|[^"#;\\n])*)`, 'gim')
  return textOf(file)
    .split(/^[ \t\uFEFF]*\[/m)
    .filter((text) => section.test(text))
    .flatMap((text) => [...text.matchAll(setting)])
    .map(([, value = '']) =>
      value
        .trim()
        .replaceAll('"', '')
        .replace(/^~(?=\/|$)/, () => home),
    )
    .filter(Boolean)
}

function* foldersIn(parent: string): Generator<Guard, string[]> {
  const entries = entriesOf(parent)
  if (!entries) yield { path: parent, isUnreadable: true }
  return (entries ?? []).filter((entry) => entry.isDirectory()).map(({ name }) => join(parent, name))
}
