import { symlinkSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { bin } from '../adapters/hosts/cli/cli.js'
import { scratchDirectory } from '../support/processes.js'
import { call, say, scriptedModel } from './support/model.js'
import { setUpAgent } from './support/subagents.js'

// Codex does not give the server XSTATE_JOBS_MAX_DEPTH, so only PATH can carry the limit.
const config = `
[mcp_servers.jobs]
command = "node"
args = ${JSON.stringify([bin, 'mcp', '--subagent', 'codex:danger-full-access'])}
env_vars = ["MOCK_KEY", "CODEX_HOME", "TMPDIR"]
required = true
default_tools_approval_mode = "approve"
`

test('a Codex that always delegates to Codex is stopped at the third level, and leaves no process', async () => {
  const delegate = (prompt) => call('subagent_codex', { description: 'deeper', prompt }, 'jobs')
  const model = await scriptedModel(function* () {
    expect(JSON.stringify((yield delegate('Be level two.')).body)).toContain('Be level two.')
    expect(JSON.stringify((yield delegate('Be level three.')).body)).toContain('Be level three.')
    expect((yield delegate('Be level four.')).result).toContain('limit on delegation depth')
    expect((yield say('from three')).result).toContain('from three')
    expect((yield say('from two')).result).toContain('from two')
    return say('from one')
  })
  const folder = scratchDirectory()
  const env = { PATH: `${folder}:${dirname(process.execPath)}:/usr/bin:/bin` }
  const { start, jobs, provider, product, left } = setUpAgent(
    'Codex',
    model,
    { env, mcpServers: ['jobs'] },
    { config },
  )
  symlinkSync(product.executable, join(folder, 'codex'))

  const id = start(provider)
  expect((await jobs.wait(id, 100_000)).status).toBe('completed')
  expect([jobs.read(id).text, left()]).toEqual(['from one', []])
})
