import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { execa } from 'execa'
import { onTestFinished } from 'vitest'
import { root, scratchDirectory } from '../../support/processes.js'

export const dummyKey = 'dummy-key-for-tests'

// The set-up comes from the guide, so that the one it gives is the one that is tested.
export const guide = readFileSync(join(root, 'docs/guides/coding-agents.md'), 'utf8').replaceAll(
  '/path/to/xstate-jobs',
  resolve(root),
)
export const manualServer = /```toml\n(\[mcp_servers[^`]*)```/.exec(guide)[1]

/** The real Codex, set up to reach only `model`. `config` is TOML to add to its settings: keys, then tables. */
export function codex(model, { config = '' } = {}) {
  const { home, cwd, env } = scratch()
  const configDirectory = join(home, '.codex')
  mkdirSync(configDirectory)
  writeFileSync(join(configDirectory, 'config.toml'), codexConfig(model.url, config))
  return product({
    executable: installed('@openai/codex/bin/codex.js'),
    args: ['exec', '--json', '--ephemeral', '--skip-git-repo-check'],
    home,
    cwd,
    configDirectory,
    env: { ...env, CODEX_HOME: configDirectory, MOCK_KEY: dummyKey },
  })
}

/** The real Claude Code, set up to reach only `model`. `settings` becomes its settings.json. */
export function claudeCode(model, { settings = {} } = {}) {
  const { home, cwd, env } = scratch()
  const configDirectory = join(home, '.claude')
  mkdirSync(configDirectory)
  writeFileSync(join(configDirectory, 'settings.json'), JSON.stringify(settings))
  return product({
    // Without install scripts, the main package holds only a placeholder.
    executable: installed(`@anthropic-ai/claude-code-${process.platform}-${process.arch}/claude`),
    args: '-p --output-format stream-json --verbose --no-session-persistence --permission-mode dontAsk'.split(
      ' ',
    ),
    home,
    cwd,
    configDirectory,
    env: {
      ...env,
      CLAUDE_CONFIG_DIR: configDirectory,
      CLAUDE_CODE_TMPDIR: env.TMPDIR,
      ANTHROPIC_API_KEY: dummyKey,
      ANTHROPIC_BASE_URL: model.url,
      CLAUDE_CODE_MAX_RETRIES: '0',
      // Otherwise its first request goes without an MCP server that is slow to start.
      CLAUDE_CODE_MCP_STARTUP_WAIT_MS: '30000',
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: '1',
      DISABLE_TELEMETRY: '1',
      DISABLE_ERROR_REPORTING: '1',
      DISABLE_AUTOUPDATER: '1',
    },
  })
}

/** The path of a file in test/real/node_modules. A missing program fails the test. */
function installed(file) {
  const path = fileURLToPath(new URL(`../node_modules/${file}`, import.meta.url))
  if (!existsSync(path)) throw new Error(`${file} is not installed: npm run test:real installs it`)
  return path
}

/** `env` is the whole environment. `run` takes any arguments, and `ask` runs one prompt to its end. */
function product(setUp) {
  const { executable, cwd, env } = setUp
  const run = (args, input = '') => {
    const child = execa(executable, args, { cwd, env, input, extendEnv: false, reject: false })
    onTestFinished(async () => {
      child.kill()
      await child
    })
    return child
  }
  return { ...setUp, run, ask: (prompt, args = []) => run([...setUp.args, ...args], prompt) }
}

function scratch() {
  const [home, cwd, TMPDIR] = [scratchDirectory(), scratchDirectory(), scratchDirectory()]
  return { home, cwd, env: { PATH: `${dirname(process.execPath)}:/usr/bin:/bin`, HOME: home, TMPDIR } }
}

// A made-up model gets the plain tools. The rest turns off retries, and all traffic but the model's.
const codexConfig = (url, more) => `
model = "mock-model"
model_provider = "mock"
check_for_update_on_startup = false
chatgpt_base_url = "${url}/chatgpt/"
cli_auth_credentials_store = "file"
web_search = "disabled"
allow_login_shell = false
${more}

[model_providers.mock]
name = "mock"
base_url = "${url}/v1"
env_key = "MOCK_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0

[analytics]
enabled = false

[feedback]
enabled = false

[otel]
exporter = "none"
metrics_exporter = "none"
trace_exporter = "none"

[features]
plugins = false
remote_plugin = false
apps = false
daemon_auto_start = false
daemon_updates = false
in_app_updates = false
api_key_model_discovery = false
system_proxy_fallback = false
shell_snapshot = false
unbounded_connection_retries = false
`
