// The file system that bubblewrap builds for a command.
import {
  closeSync,
  constants,
  fstatSync,
  openSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  statSync,
} from 'node:fs'
import { delimiter, dirname } from 'node:path'
import { attempt } from '../flow/attempt.js'
import type { Start } from './launcher.js'
import { Layout } from './layout.js'
import { ancestorsOf, existing, isWithin } from './paths.js'
import { keepInPlace } from './stand-ins.js'

const O_PATH = 0o10000000

const system = [
  ['--ro-bind', '/', '/'],
  ['--dev', '/dev'],
  ['--proc', '/proc'],
  // Root may write to these even with no capabilities.
  ...['/proc/sys', '/proc/sysrq-trigger'].map((path) => ['--ro-bind-try', path, path]),
].flat()

export function mountsOf({ host, policy, temporary, pass, atEnd }: Start): string[] {
  const layout = new Layout(policy)
  for (const standIn of layout.standIns) atEnd(keepInPlace(host, standIn))
  // A read-only mount does not stop a connection to a socket. /run has those of Docker, systemd and D-Bus.
  for (const path of existing(['/run'])) layout.hide(path)
  for (const path of boundSockets()) if (layout.accessTo(path) === 'read') layout.hide(path)
  for (const path of existing(['/etc/resolv.conf', process.execPath])) layout.show(path)

  const tmp = realpathSync('/tmp')
  // These two are the sandbox's own already.
  const rules = new Map(layout.rules().filter(([path]) => path !== tmp && path !== '/dev/shm'))
  // Commands write in /tmp, so a mount point deep within it gets a footing that they cannot change.
  const footings = new Set(
    [...rules.keys()].flatMap(ancestorsOf).filter((path) => dirname(path) === tmp && !rules.has(path)),
  )
  const emptied = [...footings]
  const mounts = [...rules].flatMap(([path, access]) => {
    if (access !== 'none')
      return [access === 'write' ? '--bind-fd' : '--ro-bind-fd', pass(openExactly(path)), path]
    if (!attempt(() => statSync(path).isDirectory())) return ['--ro-bind', '/dev/null', path]
    emptied.push(path)
    return ['--tmpfs', path]
  })
  return [
    system,
    ['--bind', temporary, tmp],
    [...footings].flatMap((path) => ['--tmpfs', path]),
    mounts,
    programsInRun(layout),
    emptied.flatMap((path) => ['--remount-ro', path]),
  ].flat()
}

/** A command that is running could turn a folder into a link before bubblewrap gets to it. A descriptor stays put. */
function openExactly(path: string): number {
  const fd = openSync(path, O_PATH | constants.O_NOFOLLOW)
  if (!fstatSync(fd).isSymbolicLink() && readlinkSync(`/proc/self/fd/${fd}`) === path) return fd
  closeSync(fd)
  throw new Error(`${path} changed while the sandbox was being made; try again`)
}

function boundSockets(): string[] {
  const rows = attempt(() => readFileSync('/proc/self/net/unix', 'utf8')) ?? ''
  const paths = new Set(rows.match(/(?<= \d+ )\/.*/g))
  return existing([...paths]).filter((path) => attempt(() => statSync(path).isSocket()))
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
