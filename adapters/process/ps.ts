import { spawnSync } from 'node:child_process'
import { basename } from 'node:path'
import { checkFreeDescriptors, helperEnv } from './helper-programs.js'
import { isShell, type ProcessEntry } from './process-entry.js'

/** What macOS, the BSDs and Linux all take, though POSIX lacks `-ww`, `stat`, `rss` and `lstart`. The last is five words. */
const psArguments = '-A -ww -o pid= -o ppid= -o pgid= -o tty= -o stat= -o time= -o rss= -o lstart= -o args='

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
    const [pid, parent, group, terminal, state, cpuTime = '', kib, , , , time, , program = '', ...args] = line
      .trim()
      .split(/ +/, 32)
    if (!state || state.startsWith('Z')) return []
    const name = args[1]?.startsWith('#xstate-jobs-') ? args[1].slice(1) : basename(program)
    return {
      pid: Number(pid),
      name,
      parent: Number(parent),
      group: Number(group),
      session: Number(group),
      identity: `${pid}@${time}`,
      tag: undefined,
      cpuMs: millisecondsOf(cpuTime),
      memoryBytes: 1024 * Number(kib),
      isInteractiveShell: isShell(name) && isInteractive(args, !terminal!.startsWith('?')),
    }
  })
}

/** POSIX's rule: it was given `-i`, or has a terminal and neither a command nor a script. */
function isInteractive(args: string[], hasTerminal: boolean): boolean {
  const words = args.filter((_, index) => !/^(?:[-+][oO]|--rcfile|--init-file)$/.test(args[index - 1] ?? ''))
  const firstOperand = words.findIndex((word) => !/^[-+]/.test(word))
  if (firstOperand < 0 && hasTerminal) return true
  return words.slice(0, firstOperand < 0 ? undefined : firstOperand).some((word) => /^-\w*i/.test(word))
}

/** `ps` writes a time as `[[days-]hours:]minutes:seconds`, and on a Mac the seconds have a fraction. */
function millisecondsOf(time: string): number {
  const [seconds = 0, minutes = 0, hours = 0, days = 0] = time.split(/[-:]/).map(Number).reverse()
  return 1000 * (seconds + 60 * (minutes + 60 * (hours + 24 * days)))
}
