import { claudeCodeProvider, codexProvider } from 'xstate-jobs/subagent'
import { setUpSubagents, workspace } from '../../adapters/producers/subagent/support.js'
import { call } from './model.js'
import { claudeCode, codex } from './products.js'

/** `shell` is the model's call that runs a command, and `widened` the options that allow it. */
export const agents = {
  Codex: {
    install: codex,
    createProvider: codexProvider,
    shell: (cmd) => call('exec_command', { cmd, yield_time_ms: 30_000 }),
    widened: { sandbox: 'danger-full-access' },
  },
  'Claude Code': {
    install: claudeCode,
    createProvider: claudeCodeProvider,
    shell: (command) => call('Bash', { command }),
    widened: { allowedTools: ['Bash'] },
  },
}

/** A provider for a real product that has nothing of the host's environment, and a registry to run it in. */
export function setUpAgent(name, model, options = {}, setUp = {}) {
  const { install, createProvider } = agents[name]
  const product = install(model, setUp)
  const blank = Object.fromEntries(Object.keys(process.env).map((variable) => [variable, undefined]))
  const env = { ...blank, ...product.env, ...options.env }
  const provider = createProvider({ command: product.executable, cwd: product.cwd, ...options, env })
  return { ...workspace(product.cwd), ...setUpSubagents(), provider, product }
}
