import { randomUUID } from 'node:crypto'
import { openSync, readFileSync, rmSync } from 'node:fs'
import { delimiter, isAbsolute, join } from 'node:path'
import which from 'which'
import { JobError } from '../../actors/index.js'
import { attempt } from '../flow/attempt.js'
import type { Launcher } from './launcher.js'
import { mountsOf } from './mounts.js'
import { follow, isWithin } from './paths.js'
import type { Policy } from './policy.js'

// No --die-with-parent, which would kill the command before its traps ran: the sweep and the watchdog end it. No
// --new-session either: the session is the job's own already, and its terminal must stay its controlling one.
const isolation = '--unshare-user --disable-userns --unshare-pid --unshare-ipc --cap-drop ALL'.split(' ')

/**
 * bubblewrap waits in the command's process group, where these would end it and the job with it. Ctrl-Z must stop it
 * along with the command, or nobody would know to resume them.
 */
const fatalSignals = 'HUP,INT,QUIT,TERM,USR1,USR2,ALRM'

export const bubblewrap: Launcher = {
  needs: 'bubblewrap 0.10 or later, GNU coreutils 8.31 or later, and leave to make user namespaces',
  find,
  prepare(start) {
    const { host, policy, cwd, pass, atEnd } = start
    const statusFile = join(host.scratchFolder(), randomUUID())
    atEnd(() => rmSync(statusFile, { force: true }))
    const argv = [
      ['/usr/bin/env', `--block-signal=${fatalSignals}`],
      [find(policy), ...isolation, ...mountsOf(start)],
      policy.network ? [] : ['--unshare-net'],
      ['--json-status-fd', pass(openSync(statusFile, 'wx', 0o600)), '--chdir', cwd],
      ['--', '/usr/bin/env', '--default-signal'],
    ].flat()
    const reachedCommand = () =>
      attempt(() => readFileSync(statusFile, 'utf8').includes('"exit-code"')) ?? true
    return { argv, cwd: '/', temporary: '/tmp', reachedCommand }
  },
}

/** The system's copy comes first, and one that a command could have written never counts. */
function find({ writable }: Policy): string {
  const folders = (process.env.PATH ?? '/usr/bin').split(delimiter).filter((folder) => isAbsolute(folder))
  const path =
    [...folders.filter((folder) => folder === '/usr/bin'), ...folders].join(delimiter) || '/dev/null'
  const found = (which.sync('bwrap', { path, all: true, nothrow: true }) ?? []).find((program) => {
    const { path: real, links } = follow(program)
    return !writable.some((folder) => [real, ...links].some((each) => isWithin(folder, each)))
  })
  if (found) return found
  const remedy = 'install it, as with `apt install bubblewrap` or `dnf install bubblewrap`'
  throw new JobError(
    'unsupported',
    `nothing was run: the sandbox needs bubblewrap (bwrap) on PATH; ${remedy}`,
  )
}
