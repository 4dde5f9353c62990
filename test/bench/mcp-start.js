import assert from 'node:assert/strict'
import { once } from 'node:events'
import { fileURLToPath } from 'node:url'
import { execa } from 'execa'
import { alternate } from './measure.js'

const root = fileURLToPath(new URL('../..', import.meta.url))
const bareServer = `
  import { McpServer } from '@modelcontextprotocol/server'
  import { serveStdio } from '@modelcontextprotocol/server/stdio'
  serveStdio(() => new McpServer({ name: 'bare', version: '1' }))`
const params = {
  protocolVersion: '2025-11-25',
  capabilities: {},
  clientInfo: { name: 'bench', version: '1' },
}

/** The time from spawning each server to its answer to `initialize`. */
export function firstAnswers() {
  return alternate(15, {
    ours: () => firstAnswer(['dist/adapters/hosts/cli/bin.js', 'mcp']),
    bare: () => firstAnswer(['--input-type=module', '--eval', bareServer]),
  })
}

async function firstAnswer(args) {
  const startedAt = performance.now()
  const server = execa(process.execPath, args, { cwd: root })
  server.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'initialize', params })}\n`)
  const [answer] = await once(server.stdout, 'data')
  assert.match(String(answer), /"serverInfo"/)
  const ms = performance.now() - startedAt
  server.stdin.end()
  await server
  return ms
}
