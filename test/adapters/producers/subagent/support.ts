import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { onTestFinished } from 'vitest'
import { createJobRegistry } from 'xstate-jobs'
import { subagentJob } from 'xstate-jobs/subagent'
import { eventually, patienceMs, processesIn, quote, scratchDirectory } from '../../../support/processes.js'

/** A registry for subagents. `run` gives a job's last snapshot, with its output as `text`. */
export function setUpSubagents(options = {}) {
  const jobs = createJobRegistry(options)
  jobs.attachController('test')
  onTestFinished(() => jobs.dispose())
  const start = (provider, more = {}) =>
    jobs.start(subagentJob({ provider, description: 'a task', prompt: 'Do it.', ...more }))
  const settled = async (id) => ({ ...(await jobs.wait(id, patienceMs)), text: jobs.peek(id).text })
  return {
    jobs,
    start,
    settled,
    run: (provider, more?) => settled(start(provider, more)),
    kill: (id, reason?) => (jobs.kill(id, undefined, reason), settled(id)),
  }
}

/** A provider whose runs end as `answer(request)` does. It records its requests and counts its disposals. */
export function fakeProvider(answer, { name = 'fake', dispose, ...more } = {}) {
  const provider = {
    name,
    requests: [],
    disposals: 0,
    start(request) {
      provider.requests.push(request)
      return {
        result: Promise.resolve().then(() => answer(request)),
        dispose: () => (provider.disposals++, dispose?.()),
      }
    },
    ...more,
  }
  return provider
}

export const never = () => new Promise(() => {})

export function deferred() {
  let resolve
  const promise = new Promise((settle) => (resolve = settle))
  return { promise, resolve }
}

/** A directory for a program to work in. */
export function workspace(cwd = scratchDirectory()) {
  const has = (file) => existsSync(join(cwd, file))
  return {
    cwd,
    has,
    read: (file) => readFileSync(join(cwd, file), 'utf8'),
    appears: (file) => eventually(() => has(file)).toBe(true),
    left: () => processesIn(cwd),
  }
}

/** An executable that saves its arguments and its input, and then runs `script`. As Codex, it lists no MCP server. */
export function fakeProgram(script, name = 'agent') {
  const bin = scratchDirectory()
  const command = join(bin, name)
  writeFileSync(
    command,
    `#!/bin/sh\n[ "$1" = mcp ] && exec echo '[]'\nprintf '%s\\n' "$@" >args; cat >input\n${script}\n`,
    { mode: 0o755 },
  )
  const place = workspace()
  return { ...place, bin, options: { command, cwd: place.cwd } }
}

/** Shell that prints each event as a line of JSON. */
export const emit = (...events) =>
  `printf '%s\\n' ${events.map((event) => quote(JSON.stringify(event))).join(' ')}`

export const codexMessage = (text, more = {}) => ({
  type: 'item.completed',
  item: { type: 'agent_message', text, ...more },
})
export const codexSays = (text) => emit(codexMessage(text), { type: 'turn.completed' })

export const claudeResult = (more) => ({ type: 'result', subtype: 'success', is_error: false, ...more })
export const claudeSays = (result) => emit(claudeResult({ result }))

/** The options that run acp-agent.js. */
export const acpAgent = (cwd, ...args) => ({
  command: process.execPath,
  args: [fileURLToPath(new URL('acp-agent.js', import.meta.url)), ...args],
  cwd,
})
