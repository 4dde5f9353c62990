// Run with `npm run bench:store`, on Linux. It takes the folder of another build to measure in place of this one.
import { mkdtempSync, readdirSync, readFileSync, readlinkSync, rmSync, writeFileSync } from 'node:fs'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createRequire } from 'node:module'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import Database from 'libsql'
import { alternate, elapsedMs, printHeader, printRow, scale } from './measure.js'

const load = (entry) => import(createRequire(resolve(process.argv[2] ?? '.', 'package.json')).resolve(entry))
const { createJobRegistry } = await load('xstate-jobs')
const { shellJob } = await load('xstate-jobs/shell')
const { openSqliteStore } = await load('xstate-jobs/sqlite')

const cwd = mkdtempSync(join(tmpdir(), 'xstate-jobs-bench-'))
const state = join(cwd, 'state')
const jobs = createJobRegistry({ store: openSqliteStore(state), maxConcurrentJobsPerOwner: 100 * scale })
jobs.attachController('bench')
const owner = jobs.createOwner('bench')
const start = (command, persist) => jobs.start(shellJob({ command, owner, cwd, persist }))
const ready = (id) => jobs.watch(id, 120_000, owner, { pattern: '^ready' })
const stop = (id) => jobs.kill(id, owner) && jobs.wait(id, 120_000, owner)

const figure = (pid, file, pattern) => Number(pattern.exec(readFileSync(`/proc/${pid}/${file}`, 'utf8'))[1])
const writtenBy = (pid) => figure(pid, 'io', /wchar: (\d+)/)
const ownMiB = (pid) => figure(pid, 'status', /RssAnon:\s+(\d+)/) / 1024
const cpuMs = (pid) =>
  readdirSync(`/proc/${pid}/task`).reduce(
    (sum, task) => sum + figure(pid, `task/${task}/schedstat`, /(\d+)/) / 1e6,
    0,
  )
const sumOf = (pids, measure) => pids.reduce((sum, pid) => sum + measure(pid), 0)

const keepers = () =>
  readdirSync('/proc').filter((pid) => {
    try {
      return readlinkSync(`/proc/${pid}/cwd`).startsWith(`${state}/`)
    } catch {
      return false
    }
  })

async function bytesWritten(persist) {
  const bytes = 32 * 1024 ** 2 * scale
  const flood = `until [ -e ${persist} ]; do sleep 0.05; done; yes ${'x'.repeat(63)} | head -c ${bytes}`
  const id = start(`echo started; ${flood}; echo ready; sleep 300`, persist)
  await jobs.watch(id, 120_000, owner, { pattern: 'started' })
  const writers = [process.pid, ...keepers()]
  const before = sumOf(writers, writtenBy)
  writeFileSync(join(cwd, String(persist)), '')
  await ready(id)
  const ratio = (sumOf(writers, writtenBy) - before) / bytes
  printRow(`bytes written for each byte, ${persist ? 'with persist' : 'with a store'}`, ratio.toFixed(2))
  await stop(id)
}

async function idleJobs() {
  const ids = []
  const startSome = async () => {
    for (let count = 0; count < 10 * scale; count++) ids.push(start('echo ready; sleep 300', true))
    await Promise.all(ids.map(ready))
  }
  const costOf = (pids) =>
    `${(sumOf(pids, ownMiB) / pids.length).toFixed(1)} MiB and ${(sumOf(pids, cpuMs) / pids.length).toFixed(0)} ms of CPU`
  await startSome()
  printRow(`each of ${ids.length} keepers, at its start`, costOf(keepers()))
  const bare = spawn(process.execPath, ['-e', 'console.log(); process.stdin.resume()'], { env: {} })
  await once(bare.stdout, 'data')
  printRow('a Node that does nothing', costOf([bare.pid]))
  bare.stdin.end()

  await startSome()
  const percentOfCore = (pids) => async () => {
    const before = sumOf(pids, cpuMs)
    await sleep(5000)
    return (sumOf(pids, cpuMs) - before) / 50
  }
  // V8 collects the garbage of the start once, at a moment of its own choosing. A median leaves that sample out.
  const shares = await alternate(5, { host: percentOfCore([process.pid]), keepers: percentOfCore(keepers()) })
  for (const [name, percent] of Object.entries(shares)) {
    printRow(`${ids.length} idle jobs: their ${name}`, `${percent.toFixed(2)}% of a core`)
  }
  printRow('an idle keeper', `${(sumOf(keepers(), ownMiB) / ids.length).toFixed(1)} MiB`)
  await Promise.all(ids.map(stop))
}

async function opening(records) {
  const folder = join(cwd, `with-${records}`)
  openSqliteStore(folder).close()
  const record = `json_object('id', 'old-' || n, 'status', 'completed', 'finishedAt', n, 'label', hex(randomblob(99)))`
  const database = new Database(join(folder, 'jobs.db'))
  database.exec(`WITH RECURSIVE series(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM series LIMIT ${records})
    INSERT INTO jobs (id, owner, record) SELECT json_quote('old-' || n), json_quote('owner-' || n), ${record} FROM series`)
  database.close()
  const open = () => elapsedMs(() => createJobRegistry({ store: openSqliteStore(folder) }).dispose())
  const { ms } = await alternate(5, { ms: open })
  printRow(`opening and closing with ${records} records`, `${ms.toFixed(1)} ms`)
}

async function jobLife() {
  const run = () => ({ cancel() {}, done: Promise.resolve({ status: 'completed' }) })
  const life = () => jobs.wait(jobs.start({ kind: 'bash', label: 'nothing', owner, run }), 120_000, owner)
  const { ms } = await alternate(200, { ms: () => elapsedMs(life) })
  printRow('a stored job that does nothing', `${ms.toFixed(1)} ms`)
}

printHeader('State folders')
await idleJobs()
for (const persist of [false, true]) await bytesWritten(persist)
await jobLife()
for (const records of [100, 50_000]) await opening(records)
await owner.dispose()
await jobs.dispose()
rmSync(cwd, { recursive: true })
