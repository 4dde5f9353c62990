import {
  constants,
  existsSync,
  lstatSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  statSync,
  type Dirent,
} from 'node:fs'
import { dirname, isAbsolute, join } from 'node:path'
import { attempt } from '../flow/attempt.js'

const mostLinks = 40
const largestSettingsBytes = 1024 * 1024

export const isWithin = (folder: string, path: string): boolean =>
  path === folder || path.startsWith(folder === '/' ? '/' : `${folder}/`)

/** The folders above a path, outermost first, without the root. */
export function ancestorsOf(path: string): string[] {
  const parent = dirname(path)
  return parent === '/' ? [] : [...ancestorsOf(parent), parent]
}

export interface Destination {
  /** Free of links, as far as it exists and can be entered. */
  path: string
  exists: boolean
  /** Where the links on the way lie. Whoever can replace one decides where the way leads. */
  links: string[]
}

/** Follows an absolute path as the kernel would. */
export function follow(start: string): Destination {
  const links: string[] = []
  const names = start.split('/').filter(Boolean)
  let path = '/'
  for (let name; (name = names.shift()) !== undefined;) {
    const next = join(path, name)
    try {
      if (!lstatSync(next).isSymbolicLink()) path = next
      else if (links.push(next) > mostLinks) return { path, exists: false, links }
      else {
        const target = readlinkSync(next)
        if (isAbsolute(target)) path = '/'
        names.unshift(...target.split('/').filter(Boolean))
      }
    } catch {
      // Nothing lies beyond what is missing, so a `..` there leads nowhere.
      return { path: names.includes('..') ? next : join(next, ...names), exists: false, links }
    }
  }
  return { path, exists: true, links }
}

export const realPath = (path: string): string => follow(path).path

/** The real paths of those that exist. */
export const existing = (paths: readonly string[]): string[] => [
  ...new Set(paths.filter(existsSync).flatMap((path) => attempt(() => realpathSync.native(path)) ?? [])),
]

export const isFile = (path: string): boolean => attempt(() => statSync(path).isFile()) ?? false

export const entriesOf = (folder: string): Dirent[] =>
  attempt(() => readdirSync(folder, { withFileTypes: true })) ?? []

/** A command may have left anything at the path, such as a named pipe. */
export function textOf(path: string): string {
  const stats = attempt(() => statSync(path))
  if (!stats?.isFile() || stats.size > largestSettingsBytes) return ''
  const flag = (constants.O_RDONLY | constants.O_NONBLOCK) as unknown as string
  return attempt(() => readFileSync(path, { encoding: 'utf8', flag })) ?? ''
}
