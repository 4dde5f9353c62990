// Linux. Only what bubblewrap 0.6.1 has is needed.
import { spawnSync } from 'node:child_process'
import { closeSync } from 'node:fs'
import { delimiter, isAbsolute } from 'node:path'
import which from 'which'
import { JobError } from '../../actors/index.js'
import type { Launcher } from './launcher.js'
import { mountsOf, openExactly, systemMounts } from './mounts.js'
import { follow, isWithin } from './paths.js'
import type { Policy } from './policy.js'

// No --die-with-parent, which would kill the command before its traps ran: the sweep and the watchdog end it. No
// --new-session either: the session is the job's own already, and its terminal must stay its controlling one.
// Pids are shared, and it is the user namespace that closes other processes' memory and descriptors to a command.
function isolation({ network }: Policy): string[] {
  return ['--unshare-user', '--unshare-ipc', '--cap-drop', 'ALL', ...(network ? [] : ['--unshare-net'])]
}

export const bubblewrap: Launcher = {
  trial: (policy) => [find(policy), ...isolation(policy), ...systemMounts, '/bin/sh', '-c', ':'],
  remedy,
  prepare({ layout, cwd, env, firstDescriptor }) {
    const program = find(layout.policy)
    const opened: number[] = []
    // The spawn is over by then.
    queueMicrotask(() => opened.forEach((fd) => closeSync(fd)))
    const open = (path: string) => String(firstDescriptor + opened.push(openExactly(path)))
    // The variables come last. They hold the leader's script, so nothing runs if the options are cut short.
    const options = [
      ...isolation(layout.policy),
      ...mountsOf(layout, bindsDescriptors(program) ? open : undefined),
      '--chdir',
      cwd,
      ...Object.entries(env).flatMap(([name, value]) =>
        value === undefined ? [] : ['--setenv', name, value],
      ),
    ]
    if (options.some((option) => option.includes('\0'))) throw new Error('a variable or path has a null byte')
    return {
      // On the command line anyone could read the variables, and `pkill -f` would match the paths.
      argv: [program, '--args', String(firstDescriptor)],
      cwd: '/',
      env: {},
      descriptors: [Buffer.from(`${options.join('\0')}\0`), ...opened],
    }
  },
}

const helpTexts = new Map<string, string>()

/** Distributions have added this option to old versions, so the version does not tell. */
function bindsDescriptors(program: string): boolean {
  const help = helpTexts.get(program) ?? spawnSync(program, ['--help'], { env: {}, encoding: 'utf8' }).stdout
  if (!help) throw new Error(`could not run ${program}`)
  helpTexts.set(program, help)
  return help.includes('--ro-bind-fd')
}

/** The system's copy comes first, and one that a command could have written never counts. */
function find({ project, writable, caches }: Policy): string {
  const folders = (process.env.PATH ?? '/usr/bin').split(delimiter).filter((folder) => isAbsolute(folder))
  const path =
    [...folders.filter((folder) => folder === '/usr/bin'), ...folders].join(delimiter) || '/dev/null'
  const found = (which.sync('bwrap', { path, all: true, nothrow: true }) ?? []).find((program) => {
    const { path: real, links } = follow(program)
    const isIn = (folder: string) => [real, ...links].some((each) => isWithin(folder, each))
    return ![...project, ...writable, ...caches].some(isIn)
  })
  if (found) return found
  const advice = 'install it, as with `apt install bubblewrap` or `dnf install bubblewrap`'
  throw new JobError(
    'unsupported',
    `nothing was run: the sandbox needs bubblewrap (bwrap) on PATH; ${advice}`,
  )
}

function remedy(output: string, program: string): string {
  if (/uid map: Permission denied|RTM_NEWADDR/.test(output)) {
    const profile = `abi <abi/4.0>, profile bwrap ${follow(program).path} flags=(unconfined) { userns, }`
    return (
      'AppArmor keeps bubblewrap from making user namespaces, as on Ubuntu 24.04. To allow it, run: ' +
      `echo '${profile}' | sudo tee /etc/apparmor.d/bwrap && sudo apparmor_parser -r /etc/apparmor.d/bwrap`
    )
  }
  if (/ENOSPC|No space left/.test(output))
    return 'To allow user namespaces, run: sudo sysctl -w user.max_user_namespaces=15000'
  if (/Unknown option/.test(output)) return 'Install bubblewrap 0.6.1 or later'
  return (
    'It needs leave to make user namespaces. Start a container with `--security-opt seccomp=unconfined ' +
    '--security-opt apparmor=unconfined`. Elsewhere, run: sudo sysctl -w kernel.unprivileged_userns_clone=1'
  )
}
