import { appendFileSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { execa } from 'execa'
import { eventually, root, scratchDirectory } from '../../support/processes.js'
import { interactiveClaudeCode, interactiveCodex } from './windows.js'

const bin = join(root, 'dist/adapters/hosts/cli/bin.js')

/**
 * A person who has run `xstate-jobs setup NAME FLAGS` and approved the tools.
 *
 * `openWindow()` and `resume()` give a window whose tools and hooks are ready. After `leave(window)` the client has
 * stopped our server. `server` is what the model calls our server.
 */
export function personWith(name, model, flags = []) {
  return (name === 'codex' ? withCodex : withClaudeCode)(model, flags)
}

async function withClaudeCode(model, flags) {
  const server = 'plugin_xstate-jobs_jobs'
  const client = interactiveClaudeCode(model, { settings: { permissions: { allow: [`mcp__${server}`] } } })
  const setup = setupFor('claude-code', 'claude', client)
  await setup(flags)

  const openWindow = (args = []) => client.openWithTools(['--permission-mode', 'manual', ...args])

  return {
    ...client,
    server,
    setup,
    openWindow,
    resume: () => openWindow(['--continue']),
    leave: (window) => window.quit(),
  }
}

async function withCodex(model, flags) {
  const client = interactiveCodex(model)
  const config = join(client.configDirectory, 'config.toml')
  writeFileSync(config, readFileSync(config, 'utf8').replace(/^plugins = false\n/m, ''))
  const setup = setupFor('codex', 'codex', client)
  await setup(flags)
  appendFileSync(
    config,
    '\n[plugins."xstate-jobs@xstate-jobs".mcp_servers.jobs]\ndefault_tools_approval_mode = "approve"\n',
  )

  const areHooksTrusted = () => readFileSync(config, 'utf8').includes('trusted_hash')
  async function openWindow(args = []) {
    const window = client.open(args)
    if (!areHooksTrusted()) await window.choose('Trust all and continue')
    await eventually(areHooksTrusted).toBe(true)
    return window
  }

  return {
    ...client,
    server: 'jobs',
    setup,
    openWindow,
    resume: () => openWindow(['resume', '--last']),
    leave: (window) => window.quit().then(client.stopDaemon),
  }
}

/** Puts the client on its own PATH, where `setup` looks for it. */
function setupFor(name, program, { executable, cwd, env }) {
  const programs = scratchDirectory()
  symlinkSync(executable, join(programs, program))
  env.PATH = `${programs}:${env.PATH}`
  return (args) => execa(process.execPath, [bin, 'setup', name, ...args], { cwd, env, extendEnv: false })
}
