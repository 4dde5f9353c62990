import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { eventually, processesIn, scratchDirectory } from '../../../support/processes.js'
import { cli } from '../cli/cli.js'
import { serve } from './support.js'

/** Serves with a `codex` that runs `before`, and then reports its work complete. */
async function serveWith(flags, before = ':') {
  const [bin, cwd] = [scratchDirectory(), scratchDirectory()]
  const message = { type: 'item.completed', item: { type: 'agent_message', text: '{"status":"complete"}' } }
  const events = `'${JSON.stringify(message)}' '{"type":"turn.completed"}'`
  const program = `#!/bin/sh\ncat >> prompts\n${before}\nprintf '%s\\n' ${events}\n`
  writeFileSync(join(bin, 'codex'), program, { mode: 0o755 })
  const env = { PATH: `${bin}:${process.env.PATH}`, NPM_TOKEN: 'dummy', OTHER_TOKEN: 'dummy' }
  return { cwd, ...(await serve({ flags: ['--subagent', 'codex', '--cwd', cwd, ...flags], env })) }
}

test.for([
  [[], []],
  [['--workflow'], ['workflow']],
  [['--ralph'], ['ralph']],
])('%j offers %j', async ([flags, offered]) => {
  const { tools } = await (await serveWith(flags)).client.listTools()
  expect(tools.map(({ name }) => name).filter((name) => /workflow|ralph/.test(name))).toEqual(offered)
})

test('--workflow runs its children on the first subagent', async () => {
  const { text, call } = await serveWith(['--workflow', '--subagent', 'claude-code'])
  const script = `return (await agent('go', { schema: { required: ['status'] } })).status`
  expect(await text('workflow', { script })).toContain('result: "complete"\n[status: completed]')
  expect(await call('workflow', { script: 'return (' })).toMatchObject({
    isError: true,
    content: [{ text: expect.stringContaining('workflow script does not parse') }],
  })
})

test('a slow workflow moves to the background, and ends with the connection', async () => {
  const { text, child, exited, cwd } = await serveWith(['--workflow', '--foreground-ms', '30'], 'sleep 600')
  expect(await text('workflow', { script: `return agent('go')` })).toContain('job workflow-1 (still running')
  await eventually(() => processesIn(cwd)).not.toEqual([])
  child.stdin.end()
  expect(await exited).toEqual({ exitCode: 0, signal: null })
  expect(processesIn(cwd)).toEqual([])
})

test('--check runs in --cwd, and must pass before Ralph is complete', async () => {
  const { text } = await serveWith(['--ralph', '--check', 'grep "You are round 2" prompts'])
  expect(await text('ralph', { objective: 'go' })).toContain('complete in round 2, and the check passed')
})

test('--check gets the credentials that --pass-env names, and no others', async () => {
  const check = 'test "$NPM_TOKEN/$OTHER_TOKEN" = dummy/'
  const { text } = await serveWith(['--ralph', '--check', check, '--pass-env', 'NPM_TOKEN'])
  expect(await text('ralph', { objective: 'go' })).toContain('complete in round 1, and the check passed')
})

test.for([
  [['--workflow'], '--workflow needs an agent'],
  [['--ralph'], '--ralph needs an agent'],
  [['--subagent', 'codex', '--check', 'true'], '--check is the check of --ralph'],
  [['--subagent', 'codex', '--ralph', '--check', ''], '--check needs a command'],
])('%j serves nothing and gets one clear line', async ([flags, cause]) => {
  const { exitCode, stdout, stderr } = await cli(['mcp'].concat(flags))
  expect({ exitCode, stdout }).toEqual({ exitCode: 2, stdout: '' })
  expect(stderr.split('\n')).toEqual([expect.stringContaining(cause)])
})
