import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { awaitFile, eventually } from '../../../support/processes.js'
import { claudeSays, codexSays, fakeProgram } from '../../producers/subagent/support.js'
import { cli } from '../cli/cli.js'
import { serve } from './support.js'

const task = { description: 'a task', prompt: 'Do it.' }
const offering = (...choices) => choices.flatMap((choice) => ['--subagent', choice])

/** A server whose PATH has a stand-in for the product, and none that the user has installed. */
async function serveWith(script, { product = 'codex', flags = [], env = {} } = {}) {
  const program = fakeProgram(script, product)
  const server = await serve({
    flags: ['--cwd', program.cwd, ...offering(product), ...flags],
    env: { PATH: `${program.bin}:/usr/bin:/bin`, ...env },
  })
  return { ...program, ...server }
}

test.for([
  [[], []],
  [['codex'], ['subagent_codex']],
  [
    ['codex', 'claude-code'],
    ['subagent_codex', 'subagent_claude_code'],
  ],
  [
    ['Codex,claude', 'codex:', 'claude-code'],
    ['subagent_codex', 'subagent_claude_code'],
  ],
  [
    ['codex', 'codex:workspace-write'],
    ['subagent_codex', 'subagent_codex_workspace_write'],
  ],
])('--subagent %j offers %j', async ([choices, names]) => {
  const { tools } = await (await serve({ flags: offering(...choices) })).client.listTools()
  expect(tools.map(({ name }) => name).slice(7)).toEqual(names)
})

test.for([
  ['', '--subagent is empty'],
  ['gemini', 'unknown subagent gemini; choose codex or claude-code'],
  ['codex:write', 'expected one of read-only, workspace-write, danger-full-access, got write'],
  ['claude-code:all', 'expected one of dontAsk'],
])('--subagent %s serves nothing and gets one clear line', async ([choice, cause]) => {
  const { exitCode, stdout, stderr } = await cli(['mcp', ...offering(choice)], { input: '' })
  expect({ exitCode, stdout }).toEqual({ exitCode: 2, stdout: '' })
  expect(stderr.split('\n')).toEqual([expect.stringContaining(cause)])
})

test('a quick delegation answers in place, from --cwd, with its mode, its key and only what --pass-env names', async () => {
  const { text, read } = await serveWith(
    `echo "$ANTHROPIC_API_KEY,$NPM_TOKEN,$DEPLOY_TOKEN,$STAGE" >key; ${claudeSays('42')}`,
    {
      product: 'claude',
      flags: [...offering('claude-code:acceptEdits'), '--pass-env', 'NPM_*', '--pass-env', 'STAGE=test'],
      env: { ANTHROPIC_API_KEY: 'dummy', NPM_TOKEN: 'passed', DEPLOY_TOKEN: 'deploy' },
    },
  )
  expect(await text('subagent_claude_code_acceptEdits', task)).toBe('42')
  expect(read('args')).toContain('--permission-mode=acceptEdits\n')
  expect([read('key'), await text('job_list')]).toEqual(['dummy,passed,,test\n', '(no background jobs)'])
})

test('a slow delegation moves to the background as the same run, and its ending is a notice', async () => {
  const { text, read, cwd, untilNotice } = await serveWith(
    `echo run >>runs; ${awaitFile('go')}; ${codexSays('42')}`,
    { flags: ['--foreground-ms', '30'] },
  )
  expect(await text('subagent_codex', task)).toMatch(
    /^started background subagent job subagent-1 \(still running after 30 ms[^]*\[status: running\]$/,
  )
  writeFileSync(join(cwd, 'go'), '')
  expect((await untilNotice('job_list')).content[1].text).toContain('(subagent: a task) finished')
  expect(await text('job_output', { job_id: 'subagent-1' })).toBe('42\n[status: completed]')
  expect(read('runs')).toBe('run\n')
})

test.for([
  ['a cancelled call', ({ call }) => call.abort()],
  ['the end of the connection', ({ child }) => child.stdin.end()],
  ['the death of the server', ({ child }) => child.kill('SIGKILL')],
])('%s leaves no process of a subagent', async ([, end]) => {
  const server = await serveWith('setsid sleep 300 & : >ready; wait')
  const call = new AbortController()
  server.call('subagent_codex', task, call.signal).catch(() => {})
  await server.appears('ready')
  end({ call, child: server.child })
  await eventually(server.left).toEqual([])
})

test.for([[[]], [['--trust-project']]])(
  "Claude Code loads the project's settings only with the flag: %j",
  async ([flags]) => {
    const { text, read } = await serveWith(claudeSays('42'), { product: 'claude', flags })
    await text('subagent_claude_code', task)
    expect(read('args').includes('--setting-sources')).toBe(flags.length === 0)
  },
)

test('--max-depth is handed down less one', async () => {
  const script = `echo $XSTATE_JOBS_MAX_DEPTH >depth; ${codexSays('42')}`
  const { text, read } = await serveWith(script, { flags: ['--max-depth', '1'] })
  await text('subagent_codex', task)
  expect(read('depth')).toBe('0\n')
})

test("a parent's depth cap holds against --max-depth", async () => {
  const { call, has } = await serveWith('', {
    flags: ['--max-depth', '9'],
    env: { XSTATE_JOBS_MAX_DEPTH: '0' },
  })
  expect(await call('subagent_codex', task)).toMatchObject({
    isError: true,
    content: [{ text: expect.stringContaining('delegation depth') }],
  })
  expect(has('args')).toBe(false)
})
