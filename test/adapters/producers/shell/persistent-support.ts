import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished } from 'vitest'
import { createJobRegistry } from 'xstate-jobs'
import { shellJob } from 'xstate-jobs/shell'
import { openSqliteStore } from 'xstate-jobs/sqlite'
import {
  allPids,
  cwdOf,
  eventually,
  patienceMs,
  processesIn,
  runHost,
  scratchDirectory,
} from '../../../support/processes.js'

/** The keepers of a state folder, deleted or not, found by their working directory. */
export const keepersIn = (state) => allPids().filter((pid) => cwdOf(pid)?.startsWith(`${state}/`))

/** The path for a state folder, whose keepers go when the test ends. */
function stateFolder() {
  const state = join(scratchDirectory(), 'state')
  onTestFinished(async () => {
    for (const pid of keepersIn(state)) {
      try {
        process.kill(pid, 'SIGKILL')
      } catch {
        // It has just ended.
      }
    }
    await eventually(() => keepersIn(state)).toEqual([])
  })
  return state
}

export const filesUnder = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))

/** A state folder, and a directory for the commands of its hosts. */
export function setUpState() {
  const cwd = scratchDirectory()
  const state = stateFolder()
  const left = () => [...processesIn(cwd), ...keepersIn(state)]

  /** A host in a process of its own. `body` has `jobs`, `owner`, `start`, `ready` and `die`. */
  const host = (body, options?) =>
    runHost(
      `import { createJobRegistry } from 'xstate-jobs'
      import { shellJob } from 'xstate-jobs/shell'
      import { openSqliteStore } from 'xstate-jobs/sqlite'
      const store = openSqliteStore(${JSON.stringify(state)})
      const jobs = createJobRegistry({ store, maxConcurrentJobsPerOwner: 1000 })
      jobs.attachController('test')
      const owner = jobs.createOwner('chat')
      const cwd = ${JSON.stringify(cwd)}
      const start = (command, more) =>
        jobs.start(shellJob({ command, owner, cwd, persist: true, graceMs: 200, ...more }))
      const die = () => process.kill(process.pid, 'SIGKILL')
      async function ready(id) {
        const { result } = await jobs.watch(id, ${patienceMs}, owner, { pattern: '^ready' })
        if (result !== 'matched') throw new Error(JSON.stringify(jobs.get(id, owner)))
        return id
      }
      ${body}`,
      options,
    )

  /** A host in this process. */
  const open = () => {
    const warnings = []
    const jobs = createJobRegistry({
      store: openSqliteStore(state),
      onWarning: (text) => warnings.push(text),
    })
    jobs.attachController('test')
    const owner = jobs.createOwner('chat')
    onTestFinished(() => jobs.dispose())
    const start = (command, more?) =>
      jobs.start(shellJob({ command, owner, cwd, persist: true, graceMs: 200, ...more }))
    const printed = async (id, pattern) =>
      expect((await jobs.watch(id, patienceMs, owner, { pattern })).result).toBe('matched')
    const settled = async (id = 'bash-1') => ({
      ...(await jobs.wait(id, patienceMs, owner)),
      text: jobs.peek(id, owner).text,
    })
    return { jobs, owner, warnings, start, printed, settled }
  }

  return {
    cwd,
    state,
    open,
    left,
    /** Runs a host to its end, and gives what it printed. */
    afterHost: async (body, options?) => {
      const { exitCode, signal, output } = await host(body, options).ended
      expect(signal ?? exitCode, output).toBe(body.includes('die()') ? 'SIGKILL' : 0)
      return output
    },
    allGone: () => eventually(left).toEqual([]),
    touch: (name) => writeFileSync(join(cwd, name), ''),
    textOf: (name) => readFileSync(join(cwd, name), 'utf8'),
  }
}
