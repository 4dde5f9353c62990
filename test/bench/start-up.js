// The MCP server's start beside a bare server's on the same SDK. Needs Linux. Usage: npm run bench:start-up [-- ROUNDS]
import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { fileURLToPath } from 'node:url'
import { median, printHeader, printRow } from './measure.js'

const rounds = Number(process.argv[2] ?? 21)
const mostTimesBare = 1.4

const pathOf = (relative) => fileURLToPath(new URL(relative, import.meta.url))
const servers = {
  ours: [pathOf('../../dist/adapters/hosts/cli/bin.js'), 'mcp'],
  bare: [pathOf('bare-server.js')],
}

/** The later requests show a cost that was only put off. */
const requests = [
  {
    method: 'initialize',
    params: { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: { name: 'bench', version: '1' } },
    expected: /"serverInfo"/,
  },
  { method: 'tools/list', expected: /"name":"bash"/ },
  {
    method: 'tools/call',
    params: { name: 'bash', arguments: { command: 'echo $((6 * 7)) apples' } },
    expected: /42 apples/,
  },
]

printHeader(`From spawning the MCP server to each answer, medians of ${rounds} rounds`)
const samples = { ours: [], bare: [] }
for (let round = 0; round < rounds; round++) {
  for (const [who, args] of Object.entries(servers)) samples[who].push(await startUp(args))
}

for (const { method } of requests) {
  for (const clock of ['wall', 'CPU']) {
    const medianOf = (who) => median(samples[who].map((times) => times[method][clock]))
    const [ours, bare] = [medianOf('ours'), medianOf('bare')]
    printRow(
      `${method}, ${clock} time`,
      `${ours.toFixed(0)} ms, bare ${bare.toFixed(0)} ms, ${(ours / bare).toFixed(2)}×`,
      method === 'initialize' && `within ${mostTimesBare}×`,
      ours <= mostTimesBare * bare,
    )
  }
}

/** The milliseconds up to each answer. Every start has a new home, so none gains from what an earlier one stored. */
async function startUp(args) {
  const home = mkdtempSync(join(tmpdir(), 'start-up-'))
  const env = { PATH: process.env.PATH, HOME: home, TMPDIR: home }
  const startedAt = performance.now()
  const server = spawn(process.execPath, args, { cwd: home, env, stdio: ['pipe', 'pipe', 'inherit'] })
  const exited = once(server, 'exit')
  const answers = createInterface(server.stdout)[Symbol.asyncIterator]()
  const send = (message) => server.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`)
  try {
    const times = {}
    for (const [id, { method, params, expected }] of requests.entries()) {
      send({ id, method, params })
      const { value: answer } = await answers.next()
      const wall = performance.now() - startedAt
      assert.match(answer ?? 'The server ended without an answer.', expected)
      times[method] = { wall, CPU: cpuMsOf(server.pid) }
      if (method === 'initialize') send({ method: 'notifications/initialized' })
    }
    return times
  } finally {
    server.stdin.end()
    await exited
    rmSync(home, { recursive: true, force: true })
  }
}

/** Of all the process's threads, since Node reads and compiles modules on several. */
function cpuMsOf(pid) {
  return readdirSync(`/proc/${pid}/task`)
    .map((thread) => parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, 'utf8')) / 1e6)
    .reduce((sum, ms) => sum + ms)
}
