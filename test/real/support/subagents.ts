import { onTestFinished, vi } from 'vitest'
import { claudeCodeProvider, codexProvider } from 'xstate-jobs/subagent'
import { setUpSubagents, workspace } from '../../adapters/producers/subagent/support.js'
import { call } from './model.js'
import { claudeCode, codex } from './products.js'

/** `shell` is the model's call that runs a command, `widened` the options that allow it, and `key` the key's name. */
export const agents = {
  Codex: {
    install: codex,
    createProvider: codexProvider,
    shell: (cmd) => call('exec_command', { cmd, yield_time_ms: 30_000 }),
    key: 'MOCK_KEY',
    widened: { sandbox: 'danger-full-access' },
  },
  'Claude Code': {
    install: claudeCode,
    createProvider: claudeCodeProvider,
    shell: (command) => call('Bash', { command }),
    key: 'ANTHROPIC_API_KEY',
    widened: { allowedTools: ['Bash'] },
  },
}

/** A provider for a real product, and a registry to run it in. Of the host's environment, only `host` is left. */
export function setUpAgent(name, model, options = {}, { host = {}, ...setUp } = {}) {
  const { install, createProvider } = agents[name]
  const product = install(model, setUp)
  const blank = Object.fromEntries(Object.keys(process.env).map((variable) => [variable, undefined]))
  const env = { ...blank, ...product.env, ...options.env }
  onTestFinished(() => void vi.unstubAllEnvs())
  for (const [variable, value] of Object.entries(host)) {
    vi.stubEnv(variable, value)
    delete env[variable]
  }
  const providerWith = (more) =>
    createProvider({ command: product.executable, cwd: product.cwd, ...options, ...more, env })
  return { ...workspace(product.cwd), ...setUpSubagents(), provider: providerWith({}), providerWith, product }
}
