import { spawnSync } from 'node:child_process'
import { basename } from 'node:path'
import { checkFreeDescriptors, helperEnv } from './launch.js'
import type { ProcessEntry } from './process-entry.js'

/** What both macOS and Linux take. `lstart` is five words. */
export const psArguments = '-A -ww -o pid= -o ppid= -o pgid= -o stat= -o lstart= -o args='

/**
 * The live processes, where there is no /proc. No tag or session can be seen, so a group stands in for the session.
 * Nor can a helper rename itself, so a script that begins with `#NAME` goes by that name.
 */
export function askPs(): ProcessEntry[] {
  checkFreeDescriptors()
  const options = { env: helperEnv, encoding: 'utf8', maxBuffer: Infinity } as const
  const { status, stdout } = spawnSync('ps', psArguments.split(' '), options)
  if (status !== 0) throw new Error('ps failed')
  return stdout.split('\n').flatMap((line) => {
    const [pid, parent, group, state, , , , time, , program = '', , script] = line.trim().split(/ +/, 12)
    if (!state || state.startsWith('Z')) return []
    return {
      pid: Number(pid),
      name: script?.startsWith('#xstate-jobs-') ? script.slice(1) : basename(program),
      parent: Number(parent),
      group: Number(group),
      session: Number(group),
      identity: `${pid}@${time}`,
      tag: undefined,
    }
  })
}
