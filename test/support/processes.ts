import { spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import {
  existsSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  rmSync,
} from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { expect, onTestFinished } from 'vitest'

export const root = fileURLToPath(new URL('../..', import.meta.url))

/** How long a test waits for something that must happen. Only a failing test takes this long. */
export const patienceMs = 20_000

export const hasProc = existsSync('/proc/self/stat')

/** False on a Mac, and on its likeness in test/platforms, where the tests themselves still read /proc. */
export const librarySeesProc = attempt(() => readlinkSync('/proc/self')) !== undefined

/** The likeness of a Mac in test/platforms has no `sandbox-exec`. */
export const canSandbox = librarySeesProc

export const isInstalled = (program) => spawnSync('sh', ['-c', `command -v ${program}`]).status === 0

/** Quotes one word for a shell. */
export const quote = (word) => `'${word.replaceAll("'", `'\\''`)}'`

/** The letter that `ps` shows for a process, or nothing if there is no such process. */
export function stateOf(pid) {
  if (!hasProc) return String(spawnSync('ps', ['-o', 'stat=', '-p', pid]).stdout).trim()[0]
  return statOf(pid)?.state
}

/** Every process that /proc lists, zombies included. */
export const allPids = () => readdirSync('/proc').map(Number).filter(Boolean)

/** What /proc says of a process, or nothing if there is no such process. */
export function statOf(pid) {
  return attempt(() => {
    const [state, parent, group] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1).split(' ')
    return { state, parent: Number(parent), group: Number(group) }
  })
}

export const cwdOf = (pid) => attempt(() => readlinkSync(`/proc/${pid}/cwd`))

/** A zombie counts as dead: in a container nobody may ever reap it. */
export const isAlive = (pid) => !['Z', 'X', undefined].includes(stateOf(pid))

export const eventually = (read) => expect.poll(read, { timeout: patienceMs, interval: 20 })

/**
 * A command that waits until the test, or another job, makes the file. It gives up after ten minutes, because nothing
 * else ends a persistent job whose test run was interrupted.
 */
export const awaitFile = (name) =>
  `until [ -e ${name} ]; do sleep 0.02; [ \${SECONDS:-0} -lt 600 ] || exit; done`

export const expectToDie = (pids) => eventually(() => pids.filter(isAlive)).toEqual([])

/** A directory that goes when the test ends, along with any process that still works in it. */
export function scratchDirectory() {
  const directory = realpathSync(mkdtempSync(join(tmpdir(), 'xstate-jobs-test-')))
  onTestFinished(() => {
    for (const pid of processesIn(directory)) attempt(() => process.kill(pid, 'SIGKILL'))
    rmSync(directory, { recursive: true, force: true })
  })
  return directory
}

/** The live processes that work in a directory. This finds a job's processes by a means that the library does not use. */
export function processesIn(directory) {
  return hasProc ? allPids().filter((pid) => cwdOf(pid) === directory) : []
}

/** Each open descriptor of a process, as the path that opens it and what it points to. */
export function descriptorsOf(pid = process.pid) {
  return readdirSync(`/proc/${pid}/fd`)
    .map((fd) => `/proc/${pid}/fd/${fd}`)
    .map((path) => ({ path, target: attempt(() => readlinkSync(path)) }))
    .filter(({ target }) => target)
}

/** Runs an ES module in a new Node process, where it can import the built package by name. */
export function runHost(source, { env = {}, before = ':' } = {}) {
  const preload = process.env.HOST_PRELOAD ? ['--import', process.env.HOST_PRELOAD] : []
  const argv = [process.execPath, ...preload, '--input-type=module', '-e', source]
  const child = spawn('bash', ['--norc', '-c', `${before}; exec "$@"`, 'bash', ...argv], {
    cwd: root,
    env: { PATH: process.env.PATH, ...env },
  })
  let output = ''
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (output += chunk))
  const ended = once(child, 'close').then(([exitCode, signal]) => ({ exitCode, signal, output }))
  onTestFinished(() => void child.kill('SIGKILL'))
  const printed = (pattern) => eventually(() => output).toMatch(pattern)
  return { child, ended, printed }
}

function attempt(action) {
  try {
    return action()
  } catch {
    return undefined
  }
}
