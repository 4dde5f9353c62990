import { mkdirSync, readFileSync, rmSync, watch, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { buildSync } from 'esbuild'
import { execa } from 'execa'
import fc from 'fast-check'
import { afterAll, beforeAll, expect, test, vi } from 'vitest'
import { openSqliteStore } from 'xstate-jobs/sqlite'
import { freePort } from '../support/free-port.js'
import { eventually, processesIn, quote, root, scratchDirectory } from '../support/processes.js'

vi.setConfig({ testTimeout: 300_000 })

// Inside the package, so that 'xstate-jobs' resolves to the build by self-reference.
const program = join(root, 'test/docs/pipeline/dist/main.js')
beforeAll(() => void buildSync({ entryPoints: [join(root, 'docs/examples/pipeline.ts')], outfile: program }))
afterAll(() => rmSync(join(program, '../..'), { recursive: true }))

const node = quote(process.execPath)
const script = `#!/bin/sh
echo "$*" >> runs
[ "$*" != "$FAIL" ] || exit 1
case $1 in
  serve) exec ${node} -e 'http.createServer((_, response) => response.end()).listen(process.env.PORT, "127.0.0.1")' ;;
  e2e) exec ${node} -e 'http.get("http://127.0.0.1:" + process.env.PORT, () => process.exit())' ;;
esac`

const shards = Array.from({ length: 25 }, (_, index) => `test ${index + 1}/25`)
const everyCommand = ['install', 'build', 'lint', ...shards, 'serve', 'e2e', 'deploy'].sort()

async function project(settings) {
  const cwd = scratchDirectory()
  writeFileSync(join(cwd, 'ci.sh'), script, { mode: 0o755 })
  for (const name of ['runs', 'steps']) writeFileSync(join(cwd, name), '')
  const env = { PATH: process.env.PATH, HOME: cwd, PORT: String(await freePort()), LAG: '0', ...settings }
  const lines = (name) => readFileSync(join(cwd, name), 'utf8').trim().split('\n')
  const startHost = () => {
    const args = ['--import', join(root, 'test/docs/pipeline.fixture.mjs'), program]
    return execa(process.execPath, args, { cwd, env, extendEnv: false, reject: false, input: '\n' })
  }
  return { cwd, lines, startHost }
}

/** Starts one host after another until one is not killed, and gives the number that were. */
async function expectOneRelease({ cwd, lines, startHost }, meanwhile?) {
  for (let kills = 0; ; kills++) {
    const host = startHost()
    meanwhile?.(host, kills)
    const { signal, stdout, stderr } = await host
    expect(stderr).toBe('')
    if (signal === 'SIGKILL') continue
    expect(stdout, readFileSync(join(cwd, '.release/machine.json'), 'utf8')).toMatch(/released$/)
    expect(lines('runs').sort()).toEqual(everyCommand)
    await eventually(() => processesIn(cwd)).toEqual([])
    return kills
  }
}

test.for([
  ['at once', 0],
  ['one step late', 1],
  ['five steps late', 5],
  ['only before the start', Infinity],
])('killed at every step, with snapshots saved %s, each command runs once', async ([, lag]) => {
  const release = await project({ LAG: String(lag), KILL: 'yes' })
  await expectOneRelease(release)
  expect([...new Set(release.lines('steps').map((step) => step.split(' ')[0]))]).toEqual([
    '"installing"',
    '"checking"',
    '{"serving":"starting"}',
    '{"serving":"testing"}',
    '"approving"',
    '"deploying"',
    '"released"',
  ])
})

test.for([
  [1, 0],
  [2, 3],
  [3, Infinity],
])('killed in the middle of starts (seed %d, lag %d), each command runs once', async ([seed, lag]) => {
  const release = await project({ LAG: String(lag) })
  const delaysMs = fc.sample(fc.noBias(fc.nat(40)), { seed, numRuns: 25 })
  const folder = join(release.cwd, '.release/jobs')
  openSqliteStore(folder).close()
  mkdirSync(join(folder, 'jobs'), { recursive: true })
  // A job's folder is made as its start begins, so each delay counts from there.
  const kills = await expectOneRelease(release, (host, count) => {
    if (count >= delaysMs.length) return
    const watcher = watch(join(folder, 'jobs'), () => setTimeout(() => host.kill('SIGKILL'), delaysMs[count]))
    void host.then(() => watcher.close())
  })
  expect(kills).toBeGreaterThan(5)
})

test.for(['test 3/25', 'serve', 'e2e'])(
  'when %s fails, nothing is deployed or left running',
  async (step) => {
    const { cwd, lines, startHost } = await project({ FAIL: step })
    const { stdout } = await startHost()
    expect(stdout).toContain(`(./ci.sh ${step}) did not succeed: exit code: 1\nfailed`)
    expect(lines('runs')).not.toContain('deploy')
    await eventually(() => processesIn(cwd)).toEqual([])
  },
)
