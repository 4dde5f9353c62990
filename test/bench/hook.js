// What a client's hook costs when it has nothing to do, beside a bare Node. Usage: node test/bench/hook.js [ROUNDS]
import assert from 'node:assert/strict'
import { spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { median, printHeader, printRow } from './measure.js'

const rounds = Number(process.argv[2] ?? 21)
const mostTimesBare = 2

const built = (path) => fileURLToPath(new URL(`../../dist/adapters/hosts/${path}`, import.meta.url))
const home = mkdtempSync(join(tmpdir(), 'hook-'))
const env = { PATH: process.env.PATH, HOME: home, CLAUDE_CODE_ENTRYPOINT: 'cli' }
const input = JSON.stringify({ hook_event_name: 'Stop', session_id: 'bench' })
const hook = [built('clients/hook.cjs'), 'claude-code', 'background']
writeFileSync(join(home, 'bare.js'), '')

const server = spawn(process.execPath, [built('cli/bin.js'), 'mcp', '--client', 'claude-code'], { env })
server.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'ping' })}\n`)
await once(server.stdout, 'data')

const runs = {
  bare: () => timed([join(home, 'bare.js')]),
  'With no server': () => timed(hook, { CLAUDE_PID: 0 }),
  'With a server that has no job': () => timed(hook, { CLAUDE_PID: process.pid }),
}
const samples = Array.from({ length: rounds }, () => Object.values(runs).map((run) => run()))
const [bare, ...ours] = Object.keys(runs).map((name, index) => ({
  name,
  ms: median(samples.map((row) => row[index])),
}))

printHeader(`A hook with nothing to do, medians of ${rounds} rounds`)
for (const { name, ms } of ours) {
  const figures = `${ms.toFixed(0)} ms, bare Node ${bare.ms.toFixed(0)} ms, ${(ms / bare.ms).toFixed(2)}×`
  printRow(name, figures, `under ${mostTimesBare}×`, ms < mostTimesBare * bare.ms)
}
server.stdin.end()
await once(server, 'exit')
rmSync(home, { recursive: true })

function timed(args, more) {
  const startedAt = performance.now()
  assert.equal(spawnSync(process.execPath, args, { input, env: { ...env, ...more } }).status, 0)
  return performance.now() - startedAt
}
