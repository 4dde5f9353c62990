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
const twoProviders = `[model_providers.a]\nenv_key = "${gateway}"\n[model_providers.b]\nenv_key = "${deploy}"\n`
/** Its configuration chooses the provider `a`, and its profile `work` chooses `b`. */
const codexGiven = (...args) => ({
  args,
  files: {
    '.codex/config.toml': `model_provider = "a"\n${twoProviders}`,
    '.codex/work.config.toml': 'model_provider = "b"',
  },
})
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
    codexWith(
      `\ufeffmodel_provider = 'a'\r\n[model_providers.a]\r\nenv_key\t= '${gateway}' # env_key = "${deploy}"`,
    ),
    [openai, gateway],
  ],
  [
    "Codex with a provider's header and a server's",
    codexProvider,
    codexWith(
      `model_provider = "a"\n[mcp_servers.a]\nenv_http_headers = { A = "${deploy}" }\n[model_providers.a.env_http_headers]\nA = "${gateway}"`,
    ),
    [openai, gateway],
  ],
  [
    'Codex with an env_key in args',
    codexProvider,
    { args: ['-c', 'model_provider=a', '-c', `model_providers.a.env_key=${gateway}`] },
    [openai, gateway],
  ],
  ['Codex with providers that it does not use', codexProvider, codexWith(twoProviders), [openai]],
  ['Codex with one of two providers', codexProvider, codexGiven(), [openai, gateway]],
  ['Codex with a profile', codexProvider, codexGiven('-p', 'work'), [openai, deploy]],
  ['Codex with an override', codexProvider, codexGiven('-c=model_provider = "b"'), [openai, deploy]],
  ['Codex with both', codexProvider, codexGiven('--config=model_provider=a', '-pwork'), [openai, gateway]],
  ['Codex with a local model', codexProvider, codexGiven('--oss'), [openai]],
  ["Codex without the user's file", codexProvider, codexGiven('--ignore-user-config'), [openai]],
  [
    'Codex with a profile in its main file',
    codexProvider,
    codexWith(`profile = "work"\nprofiles.work.model_provider = "b"\n${twoProviders}`),
    [openai, deploy],
  ],
  [
    'Codex with Bedrock in a profile that it does not use',
    codexProvider,
    codexWith('[profiles.work]\nmodel_provider = "amazon-bedrock"'),
    [openai],
  ],
  ['Codex on Bedrock', codexProvider, codexWith('model_provider = "amazon-bedrock"'), [openai, aws]],
  [
    'Codex in a project that names a key',
    codexProvider,
    { files: { './.codex/config.toml': `model_provider = "b"\n${twoProviders}` } },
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

const denying = '{ "permissions": { "deny": ["Read(./private.txt)"] } }'

test.for([
  [codexProvider, '.codex/config.toml', 'token = "private\n', /line 1/],
  [codexProvider, './.codex/config.toml', '[private', /line 1/],
  [claudeCodeProvider, '.claude/settings.json', '{ "private": 1, }', /not valid JSON/],
  [claudeCodeProvider, './.claude/settings.json', '{ "deny": ["private",] }', /not valid JSON/],
  [claudeCodeProvider, './.claude/settings.local.json', `// private\n${denying}`, /not valid JSON/],
  [claudeCodeProvider, './.claude/settings.json', '{ "permissions": { "deny": {} } }', /permissions\.deny/],
  [claudeCodeProvider, './.claude/settings.json/inside', '', /not a file/],
])(
  'a settings file that cannot be read is a refusal that names it: %$',
  async ([create, file, text, cause]) => {
    const { options, has, cwd } = setUp('touch ran', { files: { [file]: text } })
    const path = join(file.startsWith('./') ? cwd : options.env.HOME, file.replace('/inside', ''))
    for (const more of create === claudeCodeProvider ? [{}, { trustProject: true }] : [{}]) {
      const { detail } = await setUpSubagents().run(create({ ...options, ...more }))
      const [before, reason] = detail.split(`${path}: `)
      expect([before, has('ran')]).toEqual(['could not read ', false])
      expect(reason).toMatch(cause)
      expect(reason).not.toContain('private')
    }
  },
)

test("Claude Code is given a project's deny rules from a file with a byte order mark", async () => {
  const files = { './.claude/settings.json': `\ufeff${denying}\r\n`, './.claude/settings.local.json': '' }
  const { options, read } = setUp('', { files })
  await setUpSubagents().run(claudeCodeProvider(options))
  expect(read('args')).toContain('--disallowedTools=Read(./private.txt)\n')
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
