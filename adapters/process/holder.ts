import { spawn } from 'node:child_process'
import type { Socket } from 'node:net'
import { checkFreeDescriptors, helperEnv } from './launch.js'

/** As /proc shows it, which is at most 15 characters. */
export const holderName = 'xstate-jobs-fds'

// The first argument is the path of /proc or nothing. The end of stdin is the end of the host.
const untilHostDies = `#${holderName} for ps
trap '' HUP INT TERM
[ -z "$1" ] || printf ${holderName} >"$1/$$/comm"
shift
read -r _
`

// The descriptors do not block, so `cat` fails whenever one is empty, and succeeds when the job has closed its end.
const discardOutput = `for fd do until cat <&"$fd"; do sleep 0.02; done & done; wait`

// A writer cannot see its readers go. This waits for their group, and for longer than the watchdog's grace at most.
const outlastGroup = `n=0; while kill -s 0 -- "-$1" && [ $((n += 1)) -lt 200 ]; do sleep 0.02; done`

export interface Holder {
  /** Resolves once it has gone. */
  release(this: void): Promise<void>
  unref(): void
  isAlive(): boolean
}

type WithHandle = Socket & { _handle: { fd: number; setBlocking(blocking: boolean): void } }

/**
 * Starts a small `sh` that has copies of the host's ends of a job's pipes, so that the job does not notice the
 * host's death: a SIGPIPE or the end of its input would send it on to its next command. From that death on, the
 * holder discards the job's output, so that traps can print. Only a child can be given a descriptor, so the watchdog
 * cannot do this.
 */
export function startHolder(sockets: Socket[], lifelineFd: number, procRoot: string): Holder {
  const handles = sockets.map((socket) => (socket as WithHandle)._handle)
  const numbers = handles.map((_, index) => String(3 + index))
  const holder = hold(
    discardOutput,
    [procRoot, ...numbers],
    lifelineFd,
    handles.map(({ fd }) => fd),
  )
  // On macOS, Node makes every descriptor that it gives to a child block, and with it the host's own.
  for (const handle of handles) handle.setBlocking(false)
  return holder
}

/** The same for the writing end of a pipe. It has a holder of its own, which must go for the input to end. */
export function startInputHolder(fd: number, group: number, lifelineFd: number, procRoot: string): Holder {
  return hold(outlastGroup, [procRoot, String(group)], lifelineFd, [fd])
}

function hold(afterwards: string, args: string[], lifelineFd: number, fds: number[]): Holder {
  checkFreeDescriptors()
  // Not through execa, whose garbage would double what a burst of starts costs in memory.
  const child = spawn('/bin/sh', ['-c', untilHostDies + afterwards, holderName, ...args], {
    stdio: [lifelineFd, 'ignore', 'ignore', ...fds],
    cwd: '/',
    env: helperEnv,
    detached: true,
  }).on('error', () => {})
  if (child.pid === undefined) throw new Error('no process or descriptor is free for /bin/sh')
  const gone = new Promise<void>((resolve) => child.once('exit', () => resolve()))
  return {
    release() {
      if (child.kill('SIGKILL')) child.ref()
      return gone
    },
    unref: () => child.unref(),
    isAlive: () => child.exitCode === null && child.signalCode === null,
  }
}
