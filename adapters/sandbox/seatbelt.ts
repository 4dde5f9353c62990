// macOS.
import { existsSync } from 'node:fs'
import { JobError } from '../../actors/index.js'
import type { Launcher } from './launcher.js'
import type { Layout } from './layout.js'
import { existing } from './paths.js'

const program = '/usr/bin/sandbox-exec'

/** Users, logging, file watchers and power. With every service, a command could have launchd or Finder act for it. */
const basicServices = [
  'system.opendirectoryd.libinfo',
  'system.opendirectoryd.membership',
  'bsd.dirhelper',
  'logd',
  'FSEvents',
  'PowerManagement.control',
  'system.notification_center',
]
/** Certificates and the network's settings. */
const networkServices = [
  'trustd.agent',
  'SecurityServer',
  'networkd',
  'SystemConfiguration.configd',
  'SystemConfiguration.DNSConfiguration',
]
const lookUp = (names: string[]): string =>
  `(allow mach-lookup ${names.map((name) => `(global-name "com.apple.${name}")`).join(' ')})`

const basics = [
  '(version 1)',
  '(deny default)',
  '(allow process-exec process-fork pseudo-tty file-read* ipc-posix-sem ipc-posix-shm sysctl-read)',
  '(allow signal user-preference-read)',
  '(allow process-info* (target same-sandbox))',
  '(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))',
  // These give any process's arguments and environment.
  '(deny sysctl-read (sysctl-name-prefix "kern.proc"))',
  '(allow sysctl-read (sysctl-name-prefix "kern.proc.pid.") (sysctl-name-prefix "kern.proc.pgrp."))',
  '(allow file-write-data file-ioctl (regex #"^/dev/(null|zero|tty|ptmx|stdout|stderr|fd/[0-9]+)$"))',
  '(allow file-write-data file-ioctl (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))',
  '(allow file-ioctl (regex #"^/dev/ttys[0-9]+$"))',
  lookUp(basicServices),
]

const network = [
  '(allow system-socket)',
  '(allow network-bind network-inbound (local ip "*:*"))',
  '(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))',
  lookUp(networkServices),
]

const loopback = [
  '(allow network-bind network-inbound (local ip "localhost:*"))',
  '(allow network-outbound (remote ip "localhost:*"))',
]

/** In the temporary folders: the sockets of launchd, tmux, ssh-agent and VS Code. */
const foreignSockets =
  '(deny network-outbound (regex #"/(com[.]apple[.]launchd[.]|tmux-|ssh-|vscode-)[^/]*(/[^/]+)?$"))'

export const seatbelt: Launcher = {
  trial: () => [find(), '-p', basics.join('\n'), '/usr/bin/true'],
  remedy: () => 'Start it from a program that is not in a sandbox itself',
  // macOS keeps the loader's variables from its own programs, so they cannot act on the launcher.
  prepare: ({ layout, cwd, env }) => ({ argv: [find(), ...profileOf(layout)], cwd, env, descriptors: [] }),
}

function find(): string {
  if (existsSync(program)) return program
  throw new JobError('unsupported', `nothing was run: the sandbox needs ${program}, which is part of macOS`)
}

/** The last rule that matches decides. Paths go as parameters, so none is ever read as part of the profile. */
export function profileOf(layout: Layout): string[] {
  const { network: hasNetwork, writable } = layout.policy
  const agent = existing([process.env.SSH_AUTH_SOCK ?? '']).filter((path) => !writable.includes(path))
  const paths = [
    ...layout.rules(),
    ...layout.gitFolders.map((folder) => [`${folder}/commondir`, 'read'] as const),
    ...agent.map((path) => [path, 'none'] as const),
  ]
  const rules = paths.flatMap(([, access], index) => {
    const all = `(subpath (param "P${index}"))`
    const sockets = `network-bind network-outbound ${all}`
    if (access === 'none') return [`(deny file-read-data file-write* ${sockets})`]
    if (access === 'read') return [`(allow file-read-data ${all})`, `(deny file-write* ${sockets})`]
    return [
      `(allow file-read-data file-write* ${sockets})`,
      `(deny file-write-unlink (literal (param "P${index}")))`,
    ]
  })
  const named = paths.flatMap(([path, access], index) =>
    access === 'write' && writable.includes(path)
      ? `(allow network-outbound (literal (param "P${index}")))`
      : [],
  )
  const profile = [...basics, ...(hasNetwork ? network : loopback), ...rules, foreignSockets, ...named].join(
    '\n',
  )
  return ['-p', profile, ...paths.flatMap(([path], index) => ['-D', `P${index}=${path}`])]
}
