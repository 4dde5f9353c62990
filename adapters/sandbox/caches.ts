// Package managers fail if they cannot write in the home folder. Most are sent to a cache that only sandboxes use,
// since their own holds programs that run later, as npx's does. Those whose projects refer to their downloads keep theirs.
import { existsSync, mkdirSync, writeFileSync } from 'node:fs'
import { delimiter, isAbsolute, join } from 'node:path'
import which from 'which'
import { attempt } from '../flow/attempt.js'
import { expandHome } from '../options/expand-home.js'
import { textOf } from './paths.js'

const redirected = {
  npm_config_cache: 'npm',
  COREPACK_HOME: 'corepack',
  YARN_CACHE_FOLDER: 'yarn',
  PIP_CACHE_DIR: 'pip',
  UV_CACHE_DIR: 'uv',
  GOCACHE: 'go',
  CHROME_CONFIG_HOME: 'chrome',
}

function folderFrom(variable: string, otherwise: string): string {
  const [value = ''] = process.env[variable]?.split(delimiter) ?? []
  return isAbsolute(value) ? value : otherwise
}

const cacheHome = (home: string): string => folderFrom('XDG_CACHE_HOME', join(home, '.cache'))

/** Each mode has its own, or a command that may only read could plant a program for one that may write. */
export function ownCache(home: string, mode: string): string {
  const folder = join(cacheHome(home), 'xstate-jobs', mode)
  attempt(() => mkdirSync(folder, { recursive: true, mode: 0o700 }))
  return folder
}

/** Only what exists can be made writable, so those of the installed tools are made here, as the tools would. */
export function downloadFolders(home: string): string[] {
  const cargo = folderFrom('CARGO_HOME', join(home, '.cargo'))
  const go = join(folderFrom('GOPATH', join(home, 'go')), 'pkg')
  const folders = {
    pnpm: [pnpmStore(home)],
    yarn: [folderFrom('YARN_GLOBAL_FOLDER', join(home, '.yarn/berry'))],
    cargo: [join(cargo, 'registry'), join(cargo, 'git')],
    go: [folderFrom('GOMODCACHE', join(go, 'mod')), join(go, 'sumdb')],
  }
  for (const [tool, paths] of Object.entries(folders)) {
    if (paths.every(existsSync) || !which.sync(tool, { nothrow: true })) continue
    for (const path of paths) attempt(() => mkdirSync(path, { recursive: true }))
  }
  const locks = ['.package-cache', '.package-cache-mutate'].map((name) => join(cargo, name))
  for (const lock of locks) attempt(() => writeFileSync(lock, '', { flag: 'wx' }))
  return [...Object.values(folders).flat(), ...locks, join(cacheHome(home), 'node-gyp')]
}

function pnpmStore(home: string): string {
  const isMac = process.platform === 'darwin'
  const config = folderFrom('XDG_CONFIG_HOME', join(home, isMac ? 'Library/Preferences' : '.config'))
  const data = folderFrom('XDG_DATA_HOME', join(home, isMac ? 'Library' : '.local/share'))
  const settings = [join(home, '.npmrc'), join(config, 'pnpm/rc')].map(textOf).join('\n')
  const chosen = expandHome(/^store-dir *= *([~/].*)/m.exec(settings)?.[1]?.trim() ?? '')
  return folderFrom(
    'npm_config_store_dir',
    chosen || join(folderFrom('PNPM_HOME', join(data, 'pnpm')), 'store'),
  )
}

/** The variables that send each tool to a folder that it can write in. */
export function cacheVariables(
  home: string,
  cache: string,
  tree: string,
  script: string,
): Record<string, string> {
  const variables = Object.fromEntries(
    Object.entries(redirected).map(([name, each]) => [name, join(cache, each)]),
  )
  // A modern Yarn's project refers to its cache, which this variable would move.
  if (existsSync(join(tree, '.yarnrc.yml')) || textOf(join(tree, 'yarn.lock')).includes('__metadata:'))
    delete variables.YARN_CACHE_FOLDER
  // No hard link crosses a mount, so pnpm would start a store in the project. npm warns of these names, so they are
  // not always set.
  if (!script.includes('pnpm') && !existsSync(join(tree, 'pnpm-lock.yaml'))) return variables
  for (const prefix of ['npm_config', 'pnpm_config']) {
    variables[`${prefix}_store_dir`] = pnpmStore(home)
    variables[`${prefix}_cache_dir`] = join(cache, 'pnpm')
  }
  return variables
}
