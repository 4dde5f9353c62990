import { spawn } from 'node:child_process'
import type { Socket } from 'node:net'
import { checkFreeDescriptors, helperEnv } from './launch.js'

/** As /proc shows it, which is at most 15 characters. */
export const holderName = 'xstate-jobs-fds'

// Arguments: the path of /proc or nothing, then the descriptors. The end of stdin is the end of the host.
// The descriptors do not block, so `cat` fails whenever one is empty, and succeeds when the job has closed its end.
const script = `#${holderName} for ps
trap '' HUP INT TERM
[ -z "$1" ] || printf ${holderName} >"$1/$$/comm"
shift
read -r _
for fd do until cat <&"$fd"; do sleep 0.02; done & done
wait
`

export interface Holder {
  /** Resolves once it has gone. */
  release(this: void): Promise<void>
  unref(): void
}

type WithHandle = Socket & { _handle: { fd: number; setBlocking(blocking: boolean): void } }

/**
 * Starts a small `sh` that has copies of the host's ends of one job's pipes, so that the job does not notice the
 * host's death: a SIGPIPE or the end of its input would send it on to its next command. From that death on, the
 * holder discards the job's output, so that traps can print. Only a child can be given a descriptor, so the watchdog
 * cannot do this.
 */
export function startHolder(sockets: Socket[], lifelineFd: number, procRoot: string): Holder {
  checkFreeDescriptors()
  const handles = sockets.map((socket) => (socket as WithHandle)._handle)
  const numbers = handles.map((_, index) => String(3 + index))
  // Not through execa, whose garbage would double what a burst of starts costs in memory.
  const child = spawn('/bin/sh', ['-c', script, holderName, procRoot, ...numbers], {
    stdio: [lifelineFd, 'ignore', 'ignore', ...handles.map(({ fd }) => fd)],
    cwd: '/',
    env: helperEnv,
    detached: true,
  }).on('error', () => {})
  // On macOS, Node makes every descriptor that it gives to a child block, and with it the host's own.
  for (const handle of handles) handle.setBlocking(false)
  if (child.pid === undefined) throw new Error('no process or descriptor is free for /bin/sh')
  const gone = new Promise<void>((resolve) => child.once('exit', () => resolve()))
  return {
    release() {
      child.kill('SIGKILL')
      return gone
    },
    unref: () => child.unref(),
  }
}
