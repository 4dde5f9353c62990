import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { afterEach, expect, test, vi } from 'vitest'
import { acpProvider, claudeCodeProvider, codexProvider } from 'xstate-jobs/subagent'
import { scratchDirectory } from '../../../support/processes.js'
import { emit, fakeProgram, setUpSubagents } from './support.js'

afterEach(() => void vi.unstubAllEnvs())

const [anthropic, openai, gemini] = ['ANTHROPIC_API_KEY', 'OPENAI_API_KEY', 'GEMINI_API_KEY']
const [aws, google, azure] = [
  'AWS_SECRET_ACCESS_KEY',
  'GOOGLE_APPLICATION_CREDENTIALS',
  'AZURE_CLIENT_SECRET',
]
const [deploy, gateway] = ['DEPLOY_TOKEN', 'GATEWAY_KEY']
const credentials = [anthropic, openai, gemini, aws, google, azure, deploy, gateway]

/** A stand-in in a host that has every credential. `files` are in its home, unless they begin with `./`. */
function setUp(script, { name = 'agent', files = {}, env = {}, ...options }) {
  for (const variable of credentials) vi.stubEnv(variable, 'made-up')
  const program = fakeProgram(script, name)
  const HOME = scratchDirectory()
  for (const [file, text] of Object.entries(files)) {
    const path = join(file.startsWith('./') ? program.cwd : HOME, file)
    mkdirSync(dirname(path), { recursive: true })
    writeFileSync(path, text)
  }
  const products = Object.keys(process.env).filter((variable) => /^(CLAUDE|CODEX)_/.test(variable))
  for (const variable of products) vi.stubEnv(variable, undefined)
  return { ...program, options: { ...program.options, ...options, env: { HOME, ...env } } }
}

const codexWith = (text) => ({ files: { '.codex/config.toml': text } })
const acp = (options) => acpProvider({ ...options, command: 'sh', args: ['-c', 'env >seen'] })

test.for([
  ['Claude Code', claudeCodeProvider, {}, [anthropic]],
  ['Claude Code with passEnv', claudeCodeProvider, { passEnv: ['DEPLOY_*'] }, [anthropic, deploy]],
  ['Claude Code on Bedrock', claudeCodeProvider, { env: { CLAUDE_CODE_USE_BEDROCK: '1' } }, [anthropic, aws]],
  ['Claude Code off Bedrock', claudeCodeProvider, { env: { CLAUDE_CODE_USE_BEDROCK: '0' } }, [anthropic]],
  [
    'Claude Code on Foundry',
    claudeCodeProvider,
    { env: { CLAUDE_CODE_USE_FOUNDRY: '1' } },
    [anthropic, azure],
  ],
  [
    'Claude Code on Vertex by its settings',
    claudeCodeProvider,
    { files: { '.claude/settings.json': '{"env":{"CLAUDE_CODE_USE_VERTEX":"true"}}' } },
    [anthropic, google],
  ],
  ['Codex', codexProvider, {}, [openai]],
  [
    'Codex with an env_key',
    codexProvider,
    codexWith(`[model_providers.a]\n# env_key = "${deploy}"\nenv_key = '${gateway}'`),
    [openai, gateway],
  ],
  [
    "Codex with a provider's header and a server's",
    codexProvider,
    codexWith(
      `[mcp_servers.a]\nenv_http_headers = { A = "${deploy}" }\n[model_providers.a.env_http_headers]\nA = "${gateway}"`,
    ),
    [openai, gateway],
  ],
  [
    'Codex with an env_key in args',
    codexProvider,
    { args: ['-c', `model_providers.a.env_key=${gateway}`] },
    [openai, gateway],
  ],
  ['Codex on Bedrock', codexProvider, codexWith('model_provider = "amazon-bedrock"'), [openai, aws]],
  [
    'Codex in a project that names a key',
    codexProvider,
    { files: { './.codex/config.toml': `env_key = "${deploy}"` } },
    [openai],
  ],
  ['an unknown ACP agent', acp, {}, []],
  [
    'an ACP agent with passEnv and env',
    acp,
    { passEnv: [gateway], env: { [deploy]: 'given' } },
    [deploy, gateway],
  ],
])('%s gets no credential but its due', async ([, create, more, due]) => {
  const { options, read } = setUp('env >seen', more)
  await setUpSubagents().run(create(options))
  expect(credentials.filter((name) => read('seen').includes(`${name}=`))).toEqual(due)
})

test.for([
  ['gemini', [], [gemini, google]],
  ['codex-acp', [], [openai]],
  ['npx', ['-y', '@vendor/claude-agent-acp@1'], [anthropic]],
])('the ACP agent %s %j gets the variables of its product', async ([name, args, due]) => {
  const { options, read } = setUp('', { name, args })
  writeFileSync(options.command, '#!/bin/sh\nenv >seen')
  await setUpSubagents().run(acpProvider(options))
  expect(credentials.filter((variable) => read('seen').includes(`${variable}=`))).toEqual(due)
})

test('a failure that names a withheld variable says how to pass it', async () => {
  const { options } = setUp(emit({ type: 'turn.failed', error: { message: `Missing \`${gateway}\`.` } }), {})
  expect((await setUpSubagents().run(codexProvider(options))).detail).toMatch(
    /^GATEWAY_KEY was withheld, as passEnv \(--pass-env\) does not name it; Codex failed: Missing/,
  )
})

test('Codex is not run if its servers cannot be listed', async () => {
  const { options, has } = setUp('', codexWith('[mcp_servers.jobs]'))
  writeFileSync(options.command, '#!/bin/sh\n[ "$1" = exec ] && touch ran; echo "bad config" >&2; exit 1')
  expect((await setUpSubagents().run(codexProvider(options))).detail).toMatch(/^could not list.*bad config$/)
  expect(has('ran')).toBe(false)
})
