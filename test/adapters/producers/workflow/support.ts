import { onTestFinished } from 'vitest'
import { createJobRegistry } from 'xstate-jobs'
import { ralphJob, workflowJob } from 'xstate-jobs/workflow'
import { eventually, patienceMs } from '../../../support/processes.js'

/** A script's way to the process that it runs in. */
export const ownProcess = `log.constructor('return process')()`

/** The prompt `fail` fails, `hang` waits for the test, and any other is answered with its first paragraph. */
export function byPrompt(prompt, child) {
  if (prompt === 'fail') throw new Error('the model is down')
  if (prompt.startsWith('hang')) return new Promise((resolve) => (child.answer = resolve))
  return prompt.split('\n\n')[0]
}

/** A provider whose children are functions. `live` holds those that have not been disposed of. */
export function scriptedProvider(answer = byPrompt, dispose = (_child): unknown => undefined) {
  const provider = {
    name: 'scripted',
    children: [],
    live: new Set(),
    mostLive: 0,
    start(request) {
      const child = { ...request }
      this.children.push(child)
      this.mostLive = Math.max(this.mostLive, this.live.add(child).size)
      return {
        result: Promise.resolve().then(() => answer(request.prompt, child)),
        dispose: async () => {
          await dispose(child)
          this.live.delete(child)
        },
      }
    },
  }
  return provider
}

export const startScript = (script, options = {}) => start(workflowJob, { script, ...options })
export const runScript = (script, options = {}) => startScript(script, options).ended()
export const startRalph = (options) => start(ralphJob, { objective: 'Fix the build', ...options })

function start(declare, { provider = scriptedProvider(), ...options }) {
  const jobs = createJobRegistry()
  onTestFinished(() => jobs.dispose())
  jobs.attachController('test')
  const events = []
  const id = jobs.start(declare({ provider, onEvent: (event) => events.push(event), ...options }))
  return {
    jobs,
    id,
    events,
    provider,
    started: (count) => eventually(() => provider.children.length).toBe(count),
    logged: (message) => eventually(() => events.some((event) => event.message === message)).toBe(true),
    ended: async () => {
      const snapshot = await jobs.wait(id, patienceMs)
      return { ...snapshot, output: jobs.read(id).text, events, provider }
    },
  }
}
