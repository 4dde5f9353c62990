import { spawn } from 'node:child_process'
import type { Socket } from 'node:net'
import { checkFreeDescriptors, helperEnv, holderName, named } from './helper-programs.js'

// The end of stdin is the end of the host, and the end of descriptor 3 that of the job. It starts no other process.
const script = `${named(holderName)}
read -r _
while read -r _; do :; done <&3
`

export interface Holder {
  /** Resolves once it has gone. */
  release(this: void): Promise<void>
  unref(): void
  isAlive(): boolean
}

export interface Held {
  /** A reading end of the job's output, which blocks. */
  drainFd: number
  /** The host's ends of what the job reads. */
  inputs?: readonly (Socket | number)[]
}

type WithHandle = Socket & { _handle: { fd: number; setBlocking(blocking: boolean): void } }

/**
 * Starts a small `sh` that has copies of the host's ends of a job's pipes, so that the job does not notice the
 * host's death: a SIGPIPE or the end of its input would send it on to its next command. From that death on, the
 * holder discards the job's output, so that traps can print. Only a child can be given a descriptor, so the watchdog
 * cannot do this.
 */
export function startHolder({ drainFd, inputs = [] }: Held, lifelineFd: number, procRoot: string): Holder {
  checkFreeDescriptors()
  const ends = inputs.map((input) => (typeof input === 'number' ? input : (input as WithHandle)._handle))
  const fds = ends.map((end) => (typeof end === 'number' ? end : end.fd))
  // Not through execa, whose garbage would double what a burst of starts costs in memory.
  const child = spawn('/bin/sh', ['-c', script, holderName, procRoot], {
    stdio: [lifelineFd, 'ignore', 'ignore', drainFd, ...fds],
    cwd: '/',
    env: helperEnv,
    detached: true,
  }).on('error', () => {})
  // On macOS, Node makes every descriptor that it gives to a child block, and with it the host's own.
  for (const end of ends) if (typeof end !== 'number') end.setBlocking(false)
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
