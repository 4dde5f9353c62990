// macOS. Its rules name paths, so what is missing needs no stand-in.
import { existsSync, realpathSync } from 'node:fs'
import { JobError } from '../../actors/index.js'
import type { Launcher } from './launcher.js'
import { Layout } from './layout.js'
import type { Policy } from './policy.js'

const program = '/usr/bin/sandbox-exec'

/** Users, logging and preferences. With every service, a command could have launchd or Finder act for it. */
const basicServices = [
  'system.opendirectoryd.libinfo',
  'system.opendirectoryd.membership',
  'bsd.dirhelper',
  'logd',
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
  '(allow signal process-info* (target same-sandbox))',
  // These give any process's arguments and environment.
  '(deny sysctl-read (sysctl-name-prefix "kern.proc"))',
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

export const seatbelt: Launcher = {
  needs: 'a host that is not in a sandbox itself',
  find,
  prepare({ policy, cwd, temporary }) {
    const real = realpathSync(temporary)
    return {
      argv: [find(), ...profileOf(policy, real), '/usr/bin/env'],
      cwd,
      temporary: real,
      reachedCommand: (exitCode, output) => exitCode === 0 || !output.startsWith('sandbox-exec: '),
    }
  },
}

function find(): string {
  if (existsSync(program)) return program
  throw new JobError('unsupported', `nothing was run: the sandbox needs ${program}, which is part of macOS`)
}

/** The last rule that matches decides. Paths go as parameters, so none is ever read as part of the profile. */
export function profileOf(policy: Policy, temporary: string): string[] {
  const paths = [...new Layout(policy).rules(), [temporary, 'write'] as const]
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
  const profile = [...basics, ...(policy.network ? network : []), ...rules].join('\n')
  return ['-p', profile, ...paths.flatMap(([path], index) => ['-D', `P${index}=${path}`])]
}
