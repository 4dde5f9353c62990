import { execa } from 'execa'
import { helperEnv } from './helper-programs.js'
import type { Listener } from './listeners.js'

const reachedByLoopback = /^n(?:\*|127\.0\.0\.1|\[::1?\]|\[::(?:ffff:)?127\.0\.0\.1\]):\d+$/

/**
 * The holders of a port that accepts connections, where there is no /proc. Undefined if `lsof` cannot be run. It does
 * not show another user's socket, which therefore has no pid.
 */
export async function askLsof(port: number): Promise<Listener[] | undefined> {
  const env = { PATH: `/usr/sbin:${helperEnv.PATH}` }
  const args = ['-nPw', '+c', '0', `-iTCP:${port}`, '-sTCP:LISTEN', '-Fpcdn']
  const { stdout, exitCode, timedOut } = await execa('lsof', args, {
    env,
    extendEnv: false,
    stdin: 'ignore',
    reject: false,
    timeout: 10_000,
  })
  if (exitCode === undefined && !timedOut) return undefined
  // A line is one field, named by its first letter: the pid, the command, the socket's device, and last its address.
  const fields: Record<string, string> = {}
  const listeners: Listener[] = []
  for (const line of stdout.split('\n')) {
    fields[line.charAt(0)] = line.slice(1)
    if (reachedByLoopback.test(line))
      listeners.push({ socket: `${fields.p}:${fields.d}`, pid: Number(fields.p), name: fields.c ?? '' })
  }
  return listeners.length > 0 ? listeners : [{ socket: 'hidden' }]
}
