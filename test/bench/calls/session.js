import assert from 'node:assert/strict'
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { delimiter, dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { Client } from '@modelcontextprotocol/client'
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio'

const root = fileURLToPath(new URL('../../..', import.meta.url))
const PATH = [join(root, 'node_modules/.bin'), dirname(process.execPath), '/usr/bin', '/bin'].join(delimiter)

/** Gives `play` an MCP server of its own, with default settings, in an empty project. */
export async function withSession({ transcript }, play) {
  const HOME = mkdtempSync(join(tmpdir(), 'xstate-jobs-bench-'))
  const cwd = join(HOME, 'project')
  mkdirSync(cwd)
  const client = new Client({ name: 'bench', version: '1' })
  const args = [join(root, 'dist/adapters/hosts/cli/bin.js'), 'mcp']
  let cost = { calls: 0, characters: 0 }

  /** Gives all the text that the model gets back, which includes any notices. */
  async function call(name, input) {
    const { content, isError } = await client.callTool({ name, arguments: input })
    const sent = JSON.stringify(input)
    const answer = content.map(({ text }) => text).join('\n')
    if (transcript) console.log(`\n> ${name} ${sent}\n${answer}\n`)
    assert.ok(!isError, answer)
    cost = { calls: cost.calls + 1, characters: cost.characters + sent.length + answer.length }
    return answer
  }

  try {
    await client.connect(
      new StdioClientTransport({ command: process.execPath, args, cwd, env: { PATH, HOME } }),
    )
    return await play({
      call,
      write: (file, text) => writeFileSync(join(cwd, file), text),
      listTools: async () => (await client.listTools()).tools,
      cost: () => cost,
      /** The calls so far only set the scene. */
      countFromHere: () => void (cost = { calls: 0, characters: 0 }),
    })
  } finally {
    await client.close()
    rmSync(HOME, { recursive: true })
  }
}
