import { spawn, spawnSync } from 'node:child_process'
import { closeSync, constants, openSync, readSync } from 'node:fs'
import { createRequire } from 'node:module'
import type { Socket } from 'node:net'
import type { TerminalSize } from '../../actors/index.js'
import { attempt } from '../flow/attempt.js'
import { checkFreeDescriptors, helperEnv } from './helper-programs.js'

export interface Terminal {
  path: string
  /** The command's side, for the caller to close. */
  fd: number
  /** Takes what is typed. */
  keys: Socket
}

interface Pty {
  native: { open(columns: number, rows: number): { master: number; slave: number; pty: string } }
}

/** While a terminal gathers lines, it silently drops what is typed beyond this. */
export const longestLineBytes = process.platform === 'linux' ? 4095 : 1023

// Descriptors 0 and 4 are the terminal's master side, 1 is the job's pipe and 3 brings the keys. Reading the master
// fails once it is empty and the last process has closed the other side. Not `cat`: BusyBox's and uutils' splice, and
// the kernel then holds the pipe's lock while the terminal is quiet, which blocks the host beyond even SIGKILL.
const relay = `trap '' HUP INT TERM; dd bs=65536 <&3 >&4 & dd bs=65536; kill -s KILL $!; wait`

/**
 * Opens a pseudo-terminal whose output goes down a pipe, as any job's does. A small `sh` holds the master side, and
 * the host does not: Node could not keep that descriptor from its later children, loses what is unread when the other
 * side closes, and would hang the terminal up by dying.
 */
export function openTerminal({ columns, rows }: TerminalSize, outputFd: number): Terminal {
  const { native } = createRequire(import.meta.url)('@lydell/node-pty') as Pty
  checkFreeDescriptors()
  const { master, slave, pty: path } = native.open(columns, rows)
  let fd: number | undefined
  try {
    // Opened again, because the library's descriptor does not block, and the relay would inherit it.
    try {
      fd = openSync(path, constants.O_RDWR | constants.O_NOCTTY)
    } finally {
      closeSync(slave)
    }
    const child = spawn('/bin/sh', ['-c', relay, 'xstate-jobs-tty'], {
      stdio: [master, outputFd, 'ignore', 'pipe', master],
      cwd: '/',
      env: helperEnv,
      detached: true,
    }).on('error', () => {})
    if (child.pid === undefined) throw new Error('no process or descriptor is free for /bin/sh')
    child.unref()
    return { path, fd, keys: (child.stdio[3] as Socket).unref().on('error', () => {}) }
  } catch (error) {
    if (fd !== undefined) closeSync(fd)
    throw error
  } finally {
    closeSync(master)
  }
}

/** Whether the terminal gathers whole lines (`icanon`), or makes signals of keys (`isig`). A new one does both. */
export function hasMode(path: string, mode: 'icanon' | 'isig'): boolean {
  const settings = looking(path, (fd) => {
    const options = { env: helperEnv, encoding: 'utf8' } as const
    return spawnSync('stty', ['-a'], { ...options, stdio: [fd, 'pipe', 'ignore'] }).stdout
  })
  return !settings?.split(/\s/).includes(`-${mode}`)
}

/** The system tells the terminal's programs, with SIGWINCH. */
export function resizeTerminal(path: string, { columns, rows }: TerminalSize): void {
  const size = ['rows', String(rows), 'cols', String(columns)]
  const status = looking(
    path,
    (fd) => spawnSync('stty', size, { env: helperEnv, stdio: [fd, 'ignore', 'ignore'] }).status,
  )
  if (status !== 0) throw new Error(`stty could not set the size of ${path}`)
}

/** Throws away input that the command has not read, and says whether there was any. */
export function discardInput(path: string): boolean {
  const buffer = Buffer.allocUnsafe(4096)
  const found = looking(path, (fd) => {
    let reads = 0
    while (reads < 100_000 && attempt(() => readSync(fd, buffer))) reads++
    return reads > 0
  })
  return found ?? false
}

function looking<Result>(path: string, look: (fd: number) => Result): Result | undefined {
  const fd = attempt(() => openSync(path, constants.O_RDONLY | constants.O_NOCTTY | constants.O_NONBLOCK))
  if (fd === undefined) return undefined
  try {
    return look(fd)
  } finally {
    closeSync(fd)
  }
}
