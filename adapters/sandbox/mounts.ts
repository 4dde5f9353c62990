// The file system that bubblewrap builds for a command.
import { closeSync, constants, fstatSync, openSync, readlinkSync, statSync } from 'node:fs'
import { delimiter } from 'node:path'
import { attempt } from '../flow/attempt.js'
import type { Layout } from './layout.js'
import { existing, isWithin } from './paths.js'
import { markerOf } from './sockets.js'

const O_PATH = 0o10000000

export const systemMounts = [
  ['--ro-bind', '/', '/'],
  ['--dev', '/dev'],
  ['--proc', '/proc'],
  // Root may write to these even with no capabilities.
  ...['/proc/sys', '/proc/sysrq-trigger'].map((path) => ['--ro-bind-try', path, path]),
].flat()

/** `open` gives the number of a descriptor for a path, if this bubblewrap can mount one. */
export function mountsOf(layout: Layout, open: ((path: string) => string) | undefined): string[] {
  const emptied: string[] = []
  const mounts = layout.rules().flatMap(([path, access]) => {
    if (access === 'write' && isWithin('/dev', path)) return ['--dev-bind', path, path]
    if (access !== 'none') {
      const bind = access === 'write' ? '--bind' : '--ro-bind'
      return open ? [`${bind}-fd`, open(path), path] : [bind, path, path]
    }
    const stats = attempt(() => statSync(path))
    if (!stats?.isDirectory()) return stats ? ['--ro-bind', '/dev/null', path] : []
    emptied.push(path)
    return ['--tmpfs', path]
  })
  return [
    systemMounts,
    ['--dir', markerOf(layout.policy)],
    mounts,
    programsInRun(layout),
    emptied.flatMap((path) => ['--remount-ro', path]),
  ].flat()
}

/** A command that is running could turn a folder into a link before bubblewrap gets to it. A descriptor stays put. */
export function openExactly(path: string): number {
  const fd = openSync(path, O_PATH | constants.O_NOFOLLOW)
  if (!fstatSync(fd).isSymbolicLink() && readlinkSync(`/proc/self/fd/${fd}`) === path) return fd
  closeSync(fd)
  throw new Error(`${path} changed while the sandbox was being made; try again`)
}

/** NixOS and fnm have links in /run on PATH. */
function programsInRun(layout: Layout): string[] {
  const folders = new Set(process.env.PATH?.split(delimiter).filter((folder) => isWithin('/run', folder)))
  return [...folders].flatMap((folder) => {
    const [real] = existing([folder])
    const isLost = real && layout.accessTo(folder) === 'none' && layout.accessTo(real) !== 'none'
    return isLost ? ['--symlink', real, folder] : []
  })
}
