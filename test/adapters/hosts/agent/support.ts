import { existsSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { tool } from 'ai'
import { expect, onTestFinished, vi } from 'vitest'
import { SimulatedClock, toPromise } from 'xstate'
import { createJobRegistry } from 'xstate-jobs'
import { createAgent, openSessionLog } from 'xstate-jobs/agent'
import * as z from 'zod'
import { eventually, scratchDirectory } from '../../../support/processes.js'
import { bash, serveModel } from './model.js'

const warnings = []
const warn = (warning) => void warnings.push(String(warning))
process.on('warning', warn)
for (const name of ['warn', 'error']) vi.spyOn(console, name).mockImplementation(warn)

export const runtimeEvent = '[runtime event, not from the user]\n'

export const background = (command) => bash(command, { run_in_background: true })

export const toolOf = (execute, more = {}) => ({
  ...tool({ inputSchema: z.object({ name: z.string().optional() }), execute }),
  ...more,
})

/** For a test that expects the agent's warnings, and reads them from its events. */
export const quiet = { onWarning() {} }

export const systemOf = ({ body }) => body.messages.find(({ role }) => role === 'system')?.content ?? ''

/** A host's database, which answers later and has a unique key on id and position. */
export function memoryStore() {
  const logs = new Map()
  const later = () => new Promise((resolve) => setImmediate(resolve))
  return {
    logs,
    read: async (id) => (await later(), structuredClone(logs.get(id) ?? [])),
    async append(id, entries, index) {
      await later()
      if (index !== (logs.get(id)?.length ?? 0)) throw new Error('duplicate key')
      logs.set(id, [...(logs.get(id) ?? []), ...entries])
    },
  }
}

export function gate() {
  let open
  return { opened: new Promise((resolve) => (open = resolve)), open }
}

/**
 * What an agent needs: a model, a directory and a registry. The registry's clock is virtual, so nobody is woken
 * until `passTime`. A warning from the registry, from XState or from Node fails the test.
 */
export async function surroundings(script) {
  const { model, baseURL, requests } = await serveModel(script)
  const cwd = scratchDirectory()
  const clock = new SimulatedClock()
  const jobs = createJobRegistry({ clock, onWarning: warn })
  onTestFinished(async () => {
    await jobs.dispose()
    expect(warnings.splice(0)).toEqual([])
  })
  const allJobs = () => jobs.owners().flatMap((owner) => jobs.list(owner))
  return {
    options: { model, jobs, cwd, policy: { bash: 'allow' }, settings: { maxRetries: 0 } },
    jobs,
    cwd,
    baseURL,
    requests,
    allJobs,
    passTime: () => clock.increment(1000),
    touch: (name) => writeFileSync(join(cwd, name), ''),
    exists: (name) => existsSync(join(cwd, name)),
    requested: (count) => eventually(() => requests.length).toBe(count),
    jobsEnded: (count) => eventually(() => allJobs().filter((job) => 'finishedAt' in job).length).toBe(count),
  }
}

/** A started agent that may run `bash`, unless the options say otherwise. */
export async function startAgent(script, more = {}) {
  const around = await surroundings(script)
  const log = more.log ?? openSessionLog()
  const agent = createAgent({ ...around.options, ...more, log })
  const news = []
  agent.on('*', (event) => news.push(event))
  const closed = toPromise(agent)
  agent.start()
  const told = (type) => news.filter((event) => event.type === type)
  const turnEnded = async (count) => {
    await eventually(() => told('turn.ended').length).toBeGreaterThanOrEqual(count)
    return told('turn.ended')[count - 1]
  }
  const send = (text) => agent.send({ type: 'user.message', text })
  return {
    ...around,
    agent,
    log,
    news,
    told,
    send,
    closed,
    turnEnded,
    isIdle: () => agent.getSnapshot().matches({ open: { turn: 'idle' } }),
    close: () => (agent.send({ type: 'close' }), closed),
    /** Sends a message, and gives the next ending of a turn. */
    say: (text) => {
      const next = told('turn.ended').length + 1
      send(text)
      return turnEnded(next)
    },
  }
}
