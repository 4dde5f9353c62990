import { spawnSync } from 'node:child_process'
import { existsSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { eventually, expectToDie, isAlive, processesIn } from '../support/processes.js'
import { call, say, scriptedModel } from './support/model.js'
import { claudeCode, codex, dummyKey, guide, manualServer } from './support/products.js'

const wordsOf = (pattern) => pattern.exec(guide)[1].split(' ')

const clients = {
  async Codex(model) {
    const { cwd, ask } = codex(model, { config: manualServer })
    return { cwd, start: () => ask('Do the work.') }
  },
  async 'Claude Code'(model) {
    const { cwd, ask, run } = claudeCode(model)
    expect(await run(wordsOf(/^claude (mcp add .*)$/m))).toMatchObject({ exitCode: 0 })
    return { cwd, start: () => ask('Do the work.', wordsOf(/`claude (--allowedTools .*?)`/)) }
  },
}

const jobs = (tool, input?) => call(tool, input, 'jobs')

const webServer = `require('node:http')
  .createServer((request, response) => { console.log('served ' + request.url); response.end('hello') })
  .listen(0, '127.0.0.1', function () { console.log('port ' + this.address().port) })`

/** Ignores SIGTERM, as does its child in another session. */
const stubborn = `trap '' TERM; setsid sh -c 'echo ready; exec sleep 600' & wait`

/** Processes are found by their directory and their arguments. */
const running = (cwd, words) =>
  processesIn(cwd).filter((pid) =>
    String(spawnSync('cat', [`/proc/${pid}/cmdline`]).stdout).startsWith(words.join('\0')),
  )

describe.for(Object.keys(clients))('%s', (name) => {
  test('is refused, starts a server, waits, reads, gets a notice and kills, with no key shown or process left', async () => {
    const model = await scriptedModel(async function* ({ body }) {
      expect(JSON.stringify(body)).toContain('Notices of finished jobs arrive only with')
      expect((yield jobs('job_output', { job_id: 'bash-9' })).result).toContain(
        'unknown job bash-9; call job_list',
      )
      const started = yield jobs('bash', { command: 'node server.cjs', run_in_background: true })
      expect(started.result).toContain('started background job bash-1')
      const ready = yield jobs('job_wait', { job_ids: ['bash-1'], pattern: 'port \\d+' })
      const port = Number(/port (\d+)/.exec(ready.result)[1])
      const [pid] = running(cwd, ['node', 'server.cjs'])
      expect((yield jobs('job_wait', { job_ids: ['bash-1'], port })).result).toContain(
        `listening on port ${port}`,
      )

      expect(await (await fetch(`http://127.0.0.1:${port}/page`)).text()).toBe('hello')
      yield jobs('job_wait', { job_ids: ['bash-1'], pattern: 'served' })
      expect((yield jobs('job_output', { job_id: 'bash-1' })).result).toMatch(
        /served \/page\s+\[status: running/,
      )

      const command = 'read line; echo "built $((6 * 7))"; exit 3'
      yield jobs('bash', { command, description: 'build', stdin: true })
      let { result } = yield jobs('job_input', { job_id: 'bash-2', text: '\n' })
      while (!/finished|bash-2 \[bash\] completed/.test(result)) ({ result } = yield jobs('job_list'))
      expect(result).toMatch(/background job bash-2 \(bash: build\) finished.*exit code: 3[^]*built 42/)

      expect(isAlive(pid)).toBe(true)
      expect((yield jobs('job_kill', { job_id: 'bash-1' })).result).toContain('requested cancellation')
      expect((yield jobs('job_wait', { job_ids: ['bash-1'] })).result).toContain('status: killed')
      expect(isAlive(pid)).toBe(false)

      const environment = (yield jobs('bash', { command: 'env' })).result
      expect(environment).toContain('HOME=')
      expect(environment).not.toContain(dummyKey)

      const denied = yield jobs('bash', { command: 'touch ~/outside' })
      expect(denied.result).toContain('; the sandbox ')
      return say('ALL DONE')
    })
    const { cwd, start } = await clients[name](model)
    writeFileSync(join(cwd, 'server.cjs'), webServer)

    expect(await start()).toMatchObject({ exitCode: 0, stdout: expect.stringContaining('ALL DONE') })
    expect(JSON.stringify(model.requests.at(-1).body).match(/\(bash: build\) finished/g)).toHaveLength(1)
    await eventually(() => processesIn(cwd)).toEqual([])
  })

  test('leaves no process of a job that still runs when it exits, and that ignores SIGTERM', async () => {
    let pids
    const model = await scriptedModel(async function* () {
      yield jobs('bash', { command: stubborn, run_in_background: true })
      yield jobs('job_wait', { job_ids: ['bash-1'], pattern: 'ready' })
      await eventually(() => running(cwd, ['sleep', '600'])).toHaveLength(1)
      pids = processesIn(cwd)
      return say('ALL DONE')
    })
    const { cwd, start } = await clients[name](model)

    expect(await start()).toMatchObject({ exitCode: 0, stdout: expect.stringContaining('ALL DONE') })
    await expectToDie(pids)
    await eventually(() => processesIn(cwd)).toEqual([])
  })

  test('leaves no process of a foreground command when it is stopped during the call', async () => {
    const model = await scriptedModel(function* () {
      yield jobs('bash', { command: `trap '' TERM; setsid sleep 600 & touch ready; wait` })
    })
    const { cwd, start } = await clients[name](model)
    const child = start()
    await eventually(() => existsSync(join(cwd, 'ready'))).toBe(true)

    child.kill('SIGTERM')
    await child
    await eventually(() => processesIn(cwd)).toEqual([])
  })
})
