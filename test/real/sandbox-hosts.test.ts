// Everything that a host with a sandbox runs for a model is in that sandbox.
import { readdirSync } from 'node:fs'
import { describe, expect, test } from 'vitest'
import { spawnProvider, temporaryTools } from 'xstate-jobs/agent'
import { bash, call } from '../adapters/hosts/agent/model.js'
import { startAgent, surroundings } from '../adapters/hosts/agent/support.js'
import { cli } from '../adapters/hosts/cli/cli.js'
import { ownProcess } from '../adapters/producers/workflow/support.js'
import { eventually, scratchDirectory } from '../support/processes.js'
import { startSite } from './support/remote.js'
import { scratchHome, setUpSandbox, visibleDirectory, write } from './support/sandbox.js'

const sandbox = 'workspace-write'

/** A command that tries to write in its working directory and outside it, and a look at what it wrote outside. */
function trial() {
  const HOME = scratchHome()
  const elsewhere = visibleDirectory()
  return {
    HOME,
    elsewhere,
    command: `touch inside ${elsewhere}/outside`,
    escaped: () => readdirSync(elsewhere).length > 0,
  }
}

describe('the agent', () => {
  test.for(['spawn', 'fork'])('gives its sandbox to a child of %s', async (name) => {
    const { command, escaped } = trial()
    const script = [call(`subagent_${name}`, { description: 'help', prompt: 'Go' }), bash(command), 'Done']
    const { say, requests, exists } = await startAgent(script, { sandbox, subagents: [name] })
    await say('Go')
    expect(requests[2].last).toContain('the sandbox does not allow')
    expect([exists('inside'), escaped()]).toEqual([true, false])
  })

  test("runs a goal's check in it, wherever the check has its directory", async () => {
    const { command, escaped, elsewhere } = trial()
    const script = [call('goal_report', { status: 'complete', summary: 'Done.' })]
    const { agent, requests } = await startAgent(script, {
      sandbox,
      check: { command, cwd: elsewhere },
      maxRounds: 1,
    })
    agent.send({ type: 'goal.set', objective: 'Ship it' })
    await eventually(() => requests[1]?.last).toMatch(/not complete.*the sandbox does not allow/)
    expect(escaped()).toBe(false)
  })

  test("runs Ralph's rounds and its check in it", async () => {
    const { command, escaped } = trial()
    const script = [call('ralph', { objective: 'Ship it' }), bash(command), '{"status":"complete"}']
    const ralph = { provider: 'spawn', check: command, maxRounds: 1 }
    const { say, requests } = await startAgent(script, { sandbox, ralph, policy: { '*': 'allow' } })
    await say('Go')
    expect(requests[3].last).toMatch(/did not pass .*the sandbox does not allow/)
    expect(escaped()).toBe(false)
  })

  test("confines a temporary tool as it does a workflow's script", async () => {
    const { escaped, elsewhere } = trial()
    const code = `const { writeFileSync } = ${ownProcess}.getBuiltinModule('fs')
      try { writeFileSync('${elsewhere}/tool', '') } catch (error) { return error.code }`
    const script = [call('tool_define', { name: 'mine', description: 'Writes.', code }), call('mine')]
    const options = { sandbox, plugins: [temporaryTools], policy: { '*': 'allow' } }
    const { say, requests } = await startAgent(script, options)
    await say('Go')
    expect([requests[2].last, escaped()]).toEqual(['EROFS', false])
  })

  test('confines a workflow script that leaves its scope, and its agents', async () => {
    const { command, escaped, elsewhere } = trial()
    const script = `const { writeFileSync } = ${ownProcess}.getBuiltinModule('fs')
      await agent('Go')
      try { writeFileSync('${elsewhere}/script', '') } catch (error) { return error.code }`
    const options = { sandbox, workflow: { provider: 'spawn' }, policy: { '*': 'allow' } }
    const { say, requests, exists } = await startAgent(
      [call('workflow', { script }), bash(command), 'Done'],
      options,
    )
    await say('Go')
    expect(requests[3].last).toContain('result: "EROFS"')
    expect([exists('inside'), escaped()]).toEqual([true, false])
  })
})

test("a spawnProvider with no sandbox of its own takes the tools' one, with their workspace", async () => {
  const { options, cwd, requests } = await surroundings([bash('touch a'), 'Done'])
  const { say } = setUpSandbox({ subagents: [spawnProvider({ ...options, cwd: visibleDirectory() })], cwd })
  await say('subagent_spawn', { description: 'help', prompt: 'Go' })
  expect(requests[1].last).toContain('the sandbox does not allow writing to')
})

test('run confines its commands, and takes further folders', async () => {
  const { command, escaped, elsewhere } = trial()
  const denied = await cli(['run', '--sandbox', sandbox, command])
  expect([denied.exitCode, escaped()]).toEqual([1, false])
  expect(denied.stdout).toContain('the sandbox does not allow')
  const allowed = await cli(['run', '--sandbox', sandbox, '--writable', elsewhere, '--no-network', command])
  expect([allowed.exitCode, escaped()]).toEqual([0, true])
})

describe('a worker', () => {
  test("enforces a job's sandbox", async () => {
    const { command, escaped } = trial()
    const site = await startSite()
    await site.worker()
    expect((await site.host().run(command, { sandbox })).detail).toContain(
      'the sandbox does not allow writing to',
    )
    expect([readdirSync(site.cwd), escaped()]).toEqual([['inside'], false])
  })

  test('takes the read-only and readable paths of a job', async () => {
    const { HOME } = trial()
    const site = await startSite()
    for (const file of [`${site.cwd}/kept`, `${HOME}/.netrc`]) write(file)
    await site.worker()
    const options = { sandbox: { mode: sandbox, readOnly: ['kept'], readable: ['~/.netrc'] } }
    expect((await site.host().run('cat ~/.netrc && echo > kept', options)).detail).toContain('kept read-only')
  })

  test('with a sandbox confines every job, which can narrow it and never widen it', async () => {
    const { command, escaped, elsewhere, HOME } = trial()
    const site = await startSite()
    await site.workerProcess({ flags: ['--sandbox', sandbox], env: { HOME } })
    const { run } = site.host()
    await run(command, { sandbox: 'read-only' })
    expect(readdirSync(site.cwd)).toEqual([])
    await run(command)
    expect((await run(command, { cwd: elsewhere })).detail).toContain('the sandbox does not allow')
    for (const more of [{ cwd: elsewhere, sandbox }, { sandbox: { mode: sandbox, writable: [elsewhere] } }]) {
      expect(await run(command, more)).toMatchObject({
        status: 'failed',
        detail: expect.stringContaining(`it asks for ${elsewhere}, but`),
      })
    }
    expect([readdirSync(site.cwd), escaped()]).toEqual([['inside'], false])
  })

  test('without bubblewrap refuses a job that has a sandbox', async () => {
    const { command, HOME } = trial()
    const site = await startSite()
    await site.workerProcess({ env: { HOME, PATH: scratchDirectory() } })
    const { status, detail } = await site.host().run(`PATH=/usr/bin:/bin; ${command}`, { sandbox })
    expect([status, detail]).toEqual(['failed', expect.stringContaining('the sandbox needs bubblewrap')])
    expect(readdirSync(site.cwd)).toEqual([])
  })
})
