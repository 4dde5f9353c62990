import { spawnSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { expect, onTestFinished } from 'vitest'
import { createJobRegistry } from 'xstate-jobs'
import { shellJob } from 'xstate-jobs/shell'
import {
  librarySeesProc,
  patienceMs,
  processesIn,
  quote,
  root,
  runHost,
  scratchDirectory,
} from '../../../support/processes.js'

/** Longer than any test may take, so a test that passes did not wait it out. */
export const endlessGraceMs = 600_000

/** Says `ready` from the process that then sleeps. */
export const sleeper = `sh -c 'echo ready; exec sleep 300'`
export const stubborn = `trap '' TERM; echo ready; sleep 300; :`
/** The hardest to find of what can be found. Only a tag, and so only /proc, shows an orphan in a session of its own. */
export const daemon = librarySeesProc
  ? `(setsid env -i sh -c ${quote(stubborn)} &); sleep 300`
  : `(env -i sh -c ${quote(stubborn)} &); sleep 300`
export const node = (source) => `${quote(process.execPath)} --input-type=module -e ${quote(source)}`

/** A registry whose jobs run in a directory of their own. `left` lists the processes that are still in it. */
export function setUpShell({ declare = shellJob, ...options } = {}) {
  const cwd = scratchDirectory()
  const warnings = []
  const jobs = createJobRegistry({ onWarning: (message) => warnings.push(message), ...options })
  jobs.attachController('test')
  onTestFinished(() => jobs.dispose())
  const start = (command, more) => jobs.start(declare({ command, cwd, ...more }))
  const settled = async (id) => ({ ...(await jobs.wait(id, patienceMs)), text: jobs.peek(id).text })
  async function printed(id, pattern) {
    const watched = await jobs.watch(id, patienceMs, undefined, { pattern })
    expect(watched.result, jobs.peek(id, undefined, { tailLines: 20 }).text).toBe('matched')
    return watched.line.text
  }
  return {
    jobs,
    cwd,
    warnings,
    start,
    settled,
    printed,
    left: () => processesIn(cwd),
    run: (command, more) => settled(start(command, more)),
    kill: (id, reason) => (jobs.kill(id, undefined, reason), settled(id)),
    startReady: async (command, more) => {
      const id = start(command, more)
      await printed(id, '^ready')
      return id
    },
  }
}

const built = (path) => JSON.stringify(pathToFileURL(join(root, 'dist', path)).href)

/** The source of a host in which `body` has `jobs`, `start` and `ready`. `hostOptions` go to its ProcessHost. */
export const hostSource = (cwd, body, hostOptions = {}) => `
  import { createJobRegistry } from ${built('actors/index.js')}
  import { ProcessHost } from ${built('adapters/process/process-host.js')}
  import { shellJobOn } from ${built('adapters/producers/shell/shell-job.js')}
  const jobs = createJobRegistry({ maxConcurrentJobsPerOwner: 1000 })
  jobs.attachController('test')
  const host = new ProcessHost(${JSON.stringify(hostOptions)})
  const start = (command, more) =>
    jobs.start(shellJobOn(host, { command, cwd: ${JSON.stringify(cwd)}, graceMs: 200, ...more }))
  async function ready(id) {
    const { result } = await jobs.watch(id, ${patienceMs}, undefined, { pattern: '^ready' })
    if (result !== 'matched') throw new Error(jobs.peek(id).text)
  }
  ${body}`

/** Starts each command, and says `ready` once they all have. */
export const startAll = (...commands) =>
  `await Promise.all(${JSON.stringify(commands)}.map((command) => ready(start(command)))); console.log('ready');`

/** A command that runs `depth` hosts, each as a job of the one before, and `command` in the last. */
export const nested = (cwd, depth, command) =>
  depth === 0 ? command : node(hostSource(cwd, startAll(nested(cwd, depth - 1, command))))

export async function readyHost(cwd, body, hostOptions?) {
  const host = runHost(hostSource(cwd, body, hostOptions))
  await host.printed(/^ready/m)
  expect(processesIn(cwd)).not.toEqual([])
  return host
}

export function watchdogsOf({ pid }) {
  const children = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').match(/\d+/g) ?? []
  const isWatchdog = (child) =>
    String(spawnSync('cat', [`/proc/${child}/cmdline`]).stdout).includes('\0xstate-jobs-dog\0')
  return children.filter(isWatchdog).map(Number)
}

/** To the event loop this is the same as being stopped and resumed. */
export const stall = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms)
