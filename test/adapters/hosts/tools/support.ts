import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { onTestFinished } from 'vitest'
import { createJobRegistry } from 'xstate-jobs'
import { createJobTools } from 'xstate-jobs/tools'
import { eventually, scratchDirectory } from '../../../support/processes.js'

/** A command that blocks until the test calls `open`. */
export const gate = 'until [ -e gate ]; do sleep 0.02; done'

/** One owner's tools over real processes, working in a scratch directory. */
export function setUpTools({ registry = {}, ...options } = {}) {
  const cwd = scratchDirectory()
  const jobs = createJobRegistry(registry)
  onTestFinished(() => jobs.dispose())
  const owner = jobs.createOwner('alice')
  const kit = createJobTools({ jobs, owner, cwd, ...options })
  const call = (name, input, abortSignal?) => kit.tools[name].execute(input, { abortSignal })
  const say = async (name, input = {}) => (await call(name, input)).text
  const start = async (command, more = {}) =>
    (await call('bash', { command, run_in_background: true, ...more })).jobId
  /** Awaits an ending without reporting it. */
  const ended = (id) => jobs.watch(id, 20_000, owner)
  const finish = async (command, more = {}) => (await ended(await start(command, more))).snapshot.id
  const open = () => writeFileSync(join(cwd, 'gate'), '')
  /** The pid that a command wrote with `echo $$ > pid`. */
  const pid = async () => {
    const read = () => (existsSync(join(cwd, 'pid')) ? Number(readFileSync(join(cwd, 'pid'), 'utf8')) : 0)
    await eventually(read).toBeGreaterThan(0)
    return read()
  }
  return { ...kit, jobs, owner, cwd, call, say, start, ended, finish, open, pid }
}

export const numbers = (count) => Array.from({ length: count }, (_, index) => `${index + 1}\n`).join('')
