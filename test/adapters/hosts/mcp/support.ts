import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Client } from '@modelcontextprotocol/client'
import { StdioServerTransport } from '@modelcontextprotocol/server/stdio'
import { onTestFinished } from 'vitest'
import { awaitFile, eventually, scratchDirectory } from '../../../support/processes.js'
import { bin } from '../cli/cli.js'

export const currentRevision = '2026-07-28'
export const revisions = [currentRevision, '2025-11-25', '2025-06-18', '2025-03-26']

/** The official client on a pair of streams. Its own stdio transport would hide the process and its bytes. */
export async function connect(
  fromServer,
  toServer,
  revision = currentRevision,
  { name = 'test', onQuestion } = {},
) {
  const options =
    revision === currentRevision
      ? { versionNegotiation: { mode: { pin: revision } } }
      : { supportedProtocolVersions: [revision] }
  const capabilities = onQuestion ? { elicitation: { form: {} } } : {}
  const client = new Client({ name, version: '1.0.0' }, { ...options, capabilities })
  if (onQuestion) client.setRequestHandler('elicitation/create', ({ params }) => onQuestion(params.message))
  await client.connect(new StdioServerTransport(fromServer, toServer))
  const call = (name, input?, signal?) => client.callTool({ name, arguments: input }, { signal })
  const texts = async (name, input?) => (await call(name, input)).content.map(({ text }) => text)
  /** Calls as one thread of Codex does. */
  const thread =
    (threadId, turn_trigger = 'user') =>
    async (name, input?) => {
      const _meta = { threadId, 'x-codex-turn-metadata': { turn_trigger } }
      const { content } = await client.callTool({ name, arguments: input, _meta })
      return content.map(({ text }) => text).join('\n')
    }
  return { client, call, thread, texts, text: async (name, input?) => (await texts(name, input)).join('\n') }
}

/** Starts the built `xstate-jobs mcp` in an empty directory, and connects to it. */
export async function serve({ flags = [], env = {}, revision = currentRevision, client = {} } = {}) {
  const directory = scratchDirectory()
  const child = spawn(process.execPath, [bin, 'mcp', ...flags], {
    cwd: directory,
    env: { PATH: process.env.PATH, ...env },
  })
  const exited = once(child, 'exit').then(([exitCode, signal]) => ({ exitCode, signal }))
  onTestFinished(() => void child.kill('SIGKILL'))
  const written = { stdout: '', stderr: '' }
  for (const name of ['stdout', 'stderr']) child[name].on('data', (chunk) => (written[name] += chunk))
  const connection = await connect(child.stdout, child.stdin, revision, client)

  return {
    ...connection,
    child,
    directory,
    exited,
    written,
    /** Starts a job that runs until the function that this gives is called, then prints `bye` and exits 3. */
    startHeld: async (label) => {
      const command = `echo hello; ${awaitFile(label)}; echo bye; exit 3`
      await connection.call('bash', { command, description: label, run_in_background: true })
      return () => writeFileSync(join(directory, label), '')
    },
    /** Repeats a call until a result has more than its own answer, and gives that result. */
    untilNotice: async (name, input?) => {
      let result
      await eventually(async () => (result = await connection.call(name, input)).content.length).toBe(2)
      return result
    },
  }
}
