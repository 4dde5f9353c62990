// The git repository that holds a workspace. Git itself is not asked, as it would obey what a command wrote.
import { existsSync, lstatSync } from 'node:fs'
import { homedir } from 'node:os'
import { basename, dirname, join, resolve } from 'node:path'
import { attempt } from '../flow/attempt.js'
import { ancestorsOf, entriesOf, isFile, realPath, textOf } from './paths.js'

export interface Repository {
  tree: string
  /** The git folder that has the objects and the configuration. A linked worktree's own folder lies within it. */
  common: string
  /** The file in which git lists what it expects this tree to hold. */
  index: string
  /** Whether the common folder names this tree too. A command can write a `.git` file that points anywhere. */
  pointsBack: boolean
}

const mostIncludes = 100

export function repositoryOf(workspace: string): Repository | undefined {
  const hasGit = (folder: string) => attempt(() => lstatSync(join(folder, '.git')))
  const tree = [...ancestorsOf(workspace), workspace].findLast(hasGit)
  if (!tree) return undefined
  const dotGit = join(tree, '.git')
  const own = realPath(resolve(tree, /^gitdir: (.+)/.exec(textOf(dotGit))?.[1] ?? '.git'))
  const above = dirname(dirname(own))
  const index = join(own, 'index')
  if (basename(dirname(own)) === 'worktrees' && isGitFolder(above))
    return { tree, common: above, index, pointsBack: pointerOf(own) === dotGit }
  return { tree, common: own, index, pointsBack: own === dotGit || treeOfSubmodule(own) === tree }
}

/** What decides which programs git runs. Objects, refs and the index stay writable. */
export function* gitSettingsOf(
  { tree, common }: Pick<Repository, 'tree' | 'common'>,
  isWritable: (path: string) => boolean,
): Generator<string> {
  if (isFile(join(tree, '.git'))) yield join(tree, '.git')
  yield* [join(common, 'hooks'), ...withIncludes(join(common, 'config'))]
  // A worktree that a command could have made is left for a command to move or remove.
  const worktrees = foldersIn(join(common, 'worktrees')).filter((own) => {
    const pointer = pointerOf(own)
    return dirname(pointer) === tree || (existsSync(pointer) && !isWritable(pointer))
  })
  for (const own of [common, ...worktrees]) {
    yield* [join(own, 'commondir'), join(own, 'gitdir'), ...withIncludes(join(own, 'config.worktree'))]
    for (const module of submodulesIn(join(own, 'modules')))
      yield* gitSettingsOf({ tree: treeOfSubmodule(module) ?? module, common: module }, isWritable)
  }
}

const isGitFolder = (folder: string): boolean =>
  isFile(join(folder, 'config')) && existsSync(join(folder, 'objects'))

/** The `.git` file of the worktree that has this folder. No link is followed, as a command may have made it. */
const pointerOf = (own: string): string => resolve(own, textOf(join(own, 'gitdir')).trim())

function treeOfSubmodule(folder: string): string | undefined {
  const tree = valuesOf(join(folder, 'config'), /^core\b/i, 'worktree').at(-1)
  return tree && resolve(folder, tree)
}

/** A submodule's name may hold slashes, so its git folder lies at any depth. */
function submodulesIn(parent: string): string[] {
  return foldersIn(parent).flatMap((folder) =>
    isFile(join(folder, 'config')) ? folder : submodulesIn(folder),
  )
}

function withIncludes(config: string): Set<string> {
  const files = new Set([config])
  for (const file of files) {
    if (files.size > mostIncludes) break
    for (const value of valuesOf(file, /^include/i, 'path')) files.add(resolve(dirname(file), value))
  }
  return files
}

function valuesOf(file: string, section: RegExp, key: string): string[] {
  const setting = new RegExp(`(?:^|\\])[ \\t]*${key}[ \\t]*=((?:"[^"\\n]*"|[^"#;\\n])*)`, 'gim')
  return textOf(file)
    .split(/^[ \t\uFEFF]*\[/m)
    .filter((text) => section.test(text))
    .flatMap((text) => [...text.matchAll(setting)])
    .map(([, value = '']) =>
      value
        .trim()
        .replaceAll('"', '')
        .replace(/^~(?=\/|$)/, homedir),
    )
    .filter(Boolean)
}

function foldersIn(parent: string): string[] {
  return entriesOf(parent).flatMap((entry) => (entry.isDirectory() ? join(parent, entry.name) : []))
}
