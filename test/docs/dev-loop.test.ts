import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { buildSync } from 'esbuild'
import { execa } from 'execa'
import { expect, onTestFinished, test } from 'vitest'
import { awaitFile, eventually, processesIn, root, scratchDirectory } from '../support/processes.js'

// It takes 700 ms to stop, or for as long as `linger` is there, and a second one cannot listen until then.
const server = `
  const server = require('node:net').createServer().listen('server.sock', () => console.log('listening'))
  require('node:fs').appendFileSync('runs', 'dev\\n')
  const close = () => require('node:fs').existsSync('linger') ? setTimeout(close, 20) : server.close()
  process.on('SIGTERM', () => setTimeout(close, 700))`

const scripts = {
  dev: 'exec node server.cjs',
  test: `echo test >> runs; [ -e flaked ] || { touch flaked; exit 1; }; ${awaitFile('go')}`,
  lint: `echo lint >> runs; ${awaitFile('go')}`,
}

test('the dev loop retries, survives the death of its host, restarts its server and leaves nothing', async () => {
  // Inside the package, so that 'xstate-jobs' resolves to the build by self-reference.
  const program = join(root, 'test/docs/dev-loop/dist/main.js')
  buildSync({ entryPoints: [join(root, 'docs/examples/dev-loop.ts')], outfile: program })
  onTestFinished(() => rmSync(join(program, '../..'), { recursive: true }))
  const cwd = scratchDirectory()
  mkdirSync(join(cwd, 'src'))
  writeFileSync(join(cwd, 'server.cjs'), server)
  writeFileSync(join(cwd, 'package.json'), JSON.stringify({ scripts }))
  const runs = () => readFileSync(join(cwd, 'runs'), 'utf8').trim().split('\n').sort().join(' ')
  const startHost = () => {
    const env = { PATH: process.env.PATH, HOME: cwd, npm_config_update_notifier: 'false' }
    const host = execa(process.execPath, [program], { cwd, env, extendEnv: false, reject: false, all: true })
    let output = ''
    host.all.on('data', (chunk) => (output += chunk))
    return { host, lines: () => output.trim().split('\n') }
  }

  const first = startHost()
  await eventually(runs).toBe('dev lint test test')
  first.host.kill('SIGKILL')
  expect((await first.host).all).toBe('listening\nretrying the tests')

  writeFileSync(join(cwd, 'go'), '')
  const { host, lines } = startHost()
  await eventually(() => lines().sort()).toEqual(['lint passed', 'tests passed', 'waiting for a change'])
  expect(runs()).toBe('dev lint test test')

  mkdirSync(join(cwd, 'src/new'))
  await eventually(() => lines().slice(3).sort()).toEqual([
    'lint passed',
    'listening',
    'tests passed',
    'waiting for a change',
  ])
  expect(runs()).toBe('dev dev lint lint test test test')

  // This host dies while its next server waits for the last to stop.
  writeFileSync(join(cwd, 'linger'), '')
  mkdirSync(join(cwd, 'src/newer'))
  await eventually(() => readFileSync(join(cwd, '.dev-loop/machine.json'), 'utf8')).toContain('"starting"')
  host.kill('SIGKILL')
  await host
  rmSync(join(cwd, 'linger'))
  await eventually(() => existsSync(join(cwd, 'server.sock'))).toBe(false)
  const last = startHost()
  await eventually(() => last.lines()[0]).toBe('listening')

  last.host.kill('SIGINT')
  expect((await last.host).exitCode).toBe(0)
  await eventually(() => processesIn(cwd)).toEqual([])
  expect(existsSync(join(cwd, '.dev-loop/machine.json'))).toBe(false)
})
