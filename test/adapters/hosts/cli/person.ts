import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { execa } from 'execa'
import { onTestFinished } from 'vitest'
import { eventually, quote, scratchDirectory } from '../../../support/processes.js'
import { serve } from '../mcp/support.js'
import { bin } from './cli.js'

/** A user with a home of their own, their agents' servers, and their command line. */
export function person(home = scratchDirectory()) {
  const env = { PATH: process.env.PATH, HOME: home }
  const run = (...args) => {
    const options = typeof args.at(-1) === 'object' ? args.pop() : {}
    const child = execa(process.execPath, [bin, ...args], {
      cwd: home,
      env,
      extendEnv: false,
      reject: false,
      ...options,
    })
    onTestFinished(() => void child.kill('SIGKILL'))
    return child
  }
  const ps = async (...flags) =>
    (await run('ps', '--json', ...flags)).stdout.split('\n').flatMap((line) => (line ? JSON.parse(line) : []))
  const agent = (...flags) => serve({ flags, env })

  /** The command line on a real terminal. A last argument that is a function makes a longer shell line of it. */
  const inTerminal = (...args) => {
    const within = typeof args.at(-1) === 'function' ? args.pop() : (line) => line
    const command = `stty rows 24 cols 100; ${within([process.execPath, bin, ...args].map(quote).join(' '))}; echo "exit $? $(stty -a | grep -o ' -*icanon')"`
    const child = spawn('script', ['--quiet', '--command', command, '/dev/null'], { cwd: home, env })
    onTestFinished(() => void child.kill('SIGKILL'))
    let text = ''
    child.stdout.setEncoding('utf8').on('data', (chunk) => (text += chunk))
    const closed = once(child, 'close').then(() => text)
    return {
      closed,
      type: (keys) => child.stdin.write(keys),
      shows: (part) => eventually(() => text).toContain(part),
    }
  }
  return { home, env, run, ps, agent, inTerminal }
}

export const background = (agent, command, more = {}) =>
  agent.text('bash', { command, run_in_background: true, ...more })
